# Three replicates of a scripted agent, not a language model. Each stops once its training scores saturate.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-seed-0}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  seed: 0
  rounds: 10
  stopWhenSaturated: true
  parallelism: 4
  # moreGames: [{checkpoints: [0, 5], games: 40}]
---
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-seed-1}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  seed: 1
  rounds: 10
  stopWhenSaturated: true
  parallelism: 4
  # moreGames: [{checkpoints: [0, 5], games: 40}]
---
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-seed-2}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  seed: 2
  rounds: 10
  stopWhenSaturated: true
  parallelism: 4
  # moreGames: [{checkpoints: [0, 5], games: 40}]
