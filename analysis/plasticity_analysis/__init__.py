"""Fits, rates, figures and the report. It takes tables, and knows nothing of how they were made."""
