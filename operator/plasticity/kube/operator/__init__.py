"""The operator: reconciles Lineages into Checkpoints, pods and NetworkPolicies."""
