"""The CRDs and the field reference, both generated from the models in `plasticity.api`."""
