# The agents here are scripts, not language models. The learner never reads its games, so its control rises too.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-no-evidence}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  reflection: {evidence: none}
  rounds: 2
---
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-forced-use}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  actor: {preloadInventory: true}
  startFrom:
    files:
      advice.md: Play near the centre, and keep two ways to every link.
  rounds: 1
---
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: hex-gated}
spec:
  model: {provider: baseline, name: learner}
  environment: {preset: hex, train: {games: 6}, id: {games: 10}, ood: {games: 0}}
  reflection: {gate: {games: 8}}
  rounds: 2
