"""Example plug-ins for Plasticity. Each module is found through its own entry point."""
