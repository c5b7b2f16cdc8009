"""A lineage's records, in a folder or in S3."""
