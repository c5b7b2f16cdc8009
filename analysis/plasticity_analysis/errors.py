"""What the library raises."""


class AnalysisError(ValueError):
    """A fault in a table or an argument. The message names the row or the cause."""


class Unfittable(AnalysisError):
    """The curve is sound, but has too few checkpoints or no cost."""
