# A scripted agent, not a language model: it needs no key, and its prices are nominal. It needs GNU Go.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: go-baseline
spec:
  model:
    provider: baseline
    name: learner
  environment:
    preset: go
    train: {games: 4}
    id: {games: 10}
    ood: {games: 2}
  rounds: 2
  parallelism: 4
