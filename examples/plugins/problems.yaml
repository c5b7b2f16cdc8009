apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: problems
spec:
  model: {provider: baseline, name: learner}
  environment:
    preset: example.problems
    options: {file: examples/plugins/problems.jsonl, checker: number}
  rounds: 1
