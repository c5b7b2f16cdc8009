"""Running on one machine, in bubblewrap sandboxes."""
