"""What a checkpoint does, and which work is due next."""
