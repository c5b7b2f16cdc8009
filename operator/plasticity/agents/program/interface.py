"""What describes a program to the one mechanism that runs them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from plasticity.session.interface import Session

MODEL_PORT = 7101
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
NOT_INSTALLED = "The agents' image lacks"
"""A start prints it first, and then what is missing."""
NO_TIME_OUT_MS = 2**31 - 1
"""The engine waits out a provider's outage, and the program must not give up meanwhile."""


class Launch(NamedTuple):
    session: Session
    tool_seconds: int
    system: str
    task: str
    resume: bool
    """Its files are those of an earlier start, whose session it is to take up."""
    in_image: bool


class Start(NamedTuple):
    arguments: Sequence[str]
    prompt: str
    variables: Mapping[str, object] = {}
    preparation: Sequence[str] = ()
    """Lines of Bash that come first."""


@dataclass(frozen=True)
class Program:
    name: str
    start: Callable[[Launch], Start]
    files: Mapping[str, str] = field(default_factory=dict)
    image: str | None = None
    is_users: bool = False
    """Its crashes are then the agent's own, and its output is kept."""
    keeps_session: bool = False
    """It can go on from its own files. Otherwise it starts over, and the journal answers what it repeats."""
    instruction_file: str | None = None
    """What it loads from the inventory by itself."""
    departure: str = ""
