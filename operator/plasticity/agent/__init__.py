"""The actor and reflection loops."""
