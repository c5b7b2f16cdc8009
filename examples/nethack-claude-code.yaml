# The paper's NetHack experiment: 41 checkpoints of 10 games, played and reflected on by Claude Code.
# First run `plasticity install-agent claude-code`, or on a cluster set the chart's sandbox.agentsImage.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: nethack-claude-code
spec:
  agent: claude-code
  model:
    provider: anthropic
    name: claude-opus-5
    apiKeySecretRef: {name: anthropic, key: api-key}  # A local run reads ANTHROPIC_API_KEY instead.
    maxOutputTokens: 64000
  environment:
    preset: nethack
  rounds: 40
  budget: {maxUsd: 1000}  # It pauses here; raise this to go on.
  parallelism: 10
