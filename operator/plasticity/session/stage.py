"""Where a program runs, and what it finds there."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from plasticity.sandbox.interface import Service
from plasticity.session.workbench import Workbench


@dataclass(frozen=True)
class Stage:
    bench: Workbench
    services: Mapping[int, Service] = field(default_factory=dict)
    """By loopback port."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """The text of each script that is put on its PATH, by name."""
    variables: Mapping[str, str] = field(default_factory=dict)
    renew: Callable[[], Awaitable[None]] | None = None
    """Renews what its services work on, before the program starts over."""
    waited_elsewhere: Callable[[], float] = lambda: 0
    """How long its services have waited for a core, which is not the program's time."""
