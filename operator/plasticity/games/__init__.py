"""A folder per environment: rules, opponent and feedback."""
