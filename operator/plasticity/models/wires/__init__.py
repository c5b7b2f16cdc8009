"""What is particular to each wire format: a module for each provider, named after it."""
