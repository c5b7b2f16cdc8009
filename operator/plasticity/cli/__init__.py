"""The `plasticity` command."""
