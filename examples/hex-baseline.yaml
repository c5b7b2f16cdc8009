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
    train: {games: 6, levels: [10000, 30000, 100000]}
    id: {games: 18, levels: [10000, 30000, 100000]}
    ood: {games: 4, levels: [1000000]}
  rounds: 4
  parallelism: 4
