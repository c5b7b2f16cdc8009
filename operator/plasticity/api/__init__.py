"""The Lineage and Checkpoint resources: the one source of the CRDs and the field reference."""
