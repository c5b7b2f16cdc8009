"""A judge model labels the failures in finished games, and the reuse of artifacts (Table 4)."""
