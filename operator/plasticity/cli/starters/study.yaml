# Which model learns more per dollar?
#   plasticity plan FILE     what it will cost, and the difference that it can detect
#   plasticity check FILE    tries each model's key and prices, for a few cents
#   plasticity run FILE      runs it here; `kubectl apply -f FILE` runs it on a cluster
apiVersion: plasticity.dev/v1alpha1
kind: Study
metadata:
  name: new-or-old
spec:
  template:                       # what all its lineages share: any field of a Lineage but budget and seed
    model:
      provider: anthropic         # or openai, google, openai-compatible
      apiKeySecretRef: {name: anthropic}    # on a cluster; a local run reads ANTHROPIC_API_KEY
    environment:
      preset: hex                 # docs/reference/games.md has the others
  arms:                           # each is merged over the template; the first is the control
    - {name: old, model: {name: claude-opus-5}}
    - {name: new, model: {name: claude-opus-5-5}}
  # environments: [{preset: hex}, {preset: go}]     # each arm plays each
  replicates: {min: 4, max: 24}   # more are added until the verdict is in; or give one number
  budget:
    maxUsd: 200                   # for all lineages together: it pauses there, and goes on when you raise this
