# The control for hex-baseline.yaml: a script that moves at random and keeps nothing.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: hex-random
spec:
  model:
    provider: baseline
    name: random
  environment:
    preset: hex
    train: {games: 10}
    id: {games: 20}
    ood: {games: 4}
  rounds: 4
  parallelism: 4
