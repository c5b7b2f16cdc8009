# Run examples/hex-baseline.yaml first. The agents here are scripts, not language models.
# A fork that goes on learning from checkpoint 2.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-fork}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  startFrom: {lineage: hex-baseline, checkpoint: 2}
  rounds: 1
---
# Checkpoint 3 without its notes, played once.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-without-notes}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 0}, id: {games: 10}, ood: {games: 0}}
  startFrom: {lineage: hex-baseline, checkpoint: 3, without: [AR-0002]}
  rounds: 0
