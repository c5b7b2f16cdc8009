# The paper's main experiment: 21 checkpoints of 40 chess games. It pauses at the budget; raise that to go on.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: opus-chess
spec:
  model:
    provider: anthropic
    name: claude-opus-5
    apiKeySecretRef: {name: anthropic, key: api-key}  # A local run reads ANTHROPIC_API_KEY instead.
  environment:
    preset: chess-hard
  rounds: 20
  budget: {maxUsd: 500}
  parallelism: 16
