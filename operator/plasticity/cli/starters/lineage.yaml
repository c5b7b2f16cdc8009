# One model's learning curve. To compare models, start from `plasticity init study`.
#   plasticity plan FILE     what it will cost
#   plasticity check FILE    tries the model's key and prices, for a few cents
#   plasticity run FILE      runs it here; `kubectl apply -f FILE` runs it on a cluster
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: first-lineage
spec:
  model:
    provider: anthropic           # or openai, google, openai-compatible
    name: claude-opus-5
    apiKeySecretRef: {name: anthropic}      # on a cluster; a local run reads ANTHROPIC_API_KEY
  environment:
    preset: hex                   # docs/reference/games.md has the others
    # train: {games: 10}          # likewise id and ood; by default, as many as in the paper
  rounds: 8                       # of reflection; raise it later to go on
  budget:
    maxUsd: 100                   # it pauses there, and goes on when you raise this
