"""Measures how much a frozen model improves, per dollar, when it keeps tools and notes."""
