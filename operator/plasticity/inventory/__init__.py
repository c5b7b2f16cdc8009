"""What an agent keeps between games, and the checks that a new version must pass."""
