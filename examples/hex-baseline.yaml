# A scripted agent, not a language model: it needs no key, and its prices are nominal.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: hex-baseline
spec:
  model:
    provider: baseline
    name: learner
  environment:
    preset: hex
    train: {games: 10}
    id: {games: 20}
    ood: {games: 4}
  rounds: 4
  parallelism: 4
