"""Problems that a person must fix. The command line prints them; a cluster shows a `Stalled` condition."""

from collections.abc import Iterator
from contextlib import contextmanager


class Stalled(Exception):
    """Retrying will not help. `reason` is one CamelCase word; the message names the cause and the fix."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class BadInput(Stalled):
    """A fault in the manifest, an argument or the set-up."""


class Damaged(Stalled):
    """An object of a store is missing or torn."""

    def __init__(self, key: str, problem: str) -> None:
        self.fault = f"{key} {problem}"
        remedy = f"Restore it from a copy of the store, or else run `plasticity repair {key.split('/')[0]}`."
        super().__init__("StoreDamaged", f"{self.fault}. {remedy}")


@contextmanager
def about_model(field: str) -> Iterator[None]:
    """The model layer calls every model `spec.model`. This one is at `field`."""
    try:
        yield
    except Stalled as stall:
        stall.args = (str(stall).replace("spec.model", f"spec.{field}"),)
        raise
