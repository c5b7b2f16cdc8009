"""What a game's process reports after each batch of keys."""

from typing import Literal

from msgspec import Struct

MOST_ACTIONS = 50_000

Waiting = Literal["command", "more", "menu", "question", "text", "nothing"]


class Status(Struct, frozen=True):
    x: int
    y: int
    """The hero is at `screen[y][x]`."""
    hp: int
    max_hp: int
    power: int
    max_power: int
    ac: int
    level: int
    experience_points: int
    gold: int
    depth: int
    turn: int
    score: int
    hunger: str
    burden: str
    conditions: list[str]


class Record(Struct):
    """Maxima, since NLE reports zeros once a game is over."""

    score: int = 0
    depth: int = 0
    experience: int = 0
    turns: int = 0
    actions: int = 0
    ending: str | None = None
    death: str | None = None
    dug_down: bool = False


class Event(Struct, frozen=True):
    event: str
    action: int
    turn: int
    depth: int
    level: int
    hp: int
    max_hp: int
    score: int
    message: str


class View(Struct, frozen=True):
    screen: list[str]
    colors: list[str]
    """A hexadecimal digit for each character of `screen`."""
    cursor: tuple[int, int]
    waiting: Waiting
    menu: list[str]
    status: Status
    inventory: dict[str, str]
    record: Record
    messages: list[str]
    events: list[Event]
    """Like `messages`, those of the last batch alone."""
