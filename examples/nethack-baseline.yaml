# A scripted agent, not a language model: it needs no key, and its prices are nominal.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: nethack-baseline
spec:
  model:
    provider: baseline
    name: learner
  environment:
    preset: nethack
  rounds: 3
  parallelism: 4
