"""Model calls that a program writes itself: checked, sent with the key, and metered."""
