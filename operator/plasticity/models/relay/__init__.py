"""Model calls that a coding agent writes itself: checked, sent with the key, and metered."""
