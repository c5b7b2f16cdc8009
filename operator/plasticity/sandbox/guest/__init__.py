"""The program inside a sandbox.

It is copied into the sandbox's root as the package `guest`, so it uses the standard library and relative
imports alone. It starts once for every game, so it also avoids modules that are slow to import.
"""
