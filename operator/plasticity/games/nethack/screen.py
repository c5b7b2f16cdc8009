"""Reads menus and the status lines' words from what NLE reports."""

import re
from collections.abc import Sequence
from typing import Any

from plasticity.games.nethack.view import Status

MORE = "--More--"
_LAST_LINE = re.compile(r"(--More--|\(end\)|\(\d+ of \d+\)) *$")
_MOST_MESSAGE_ROWS = 5
_HUNGER = ("Satiated", "", "Hungry", "Weak", "Fainting", "Fainted", "Starved")
_BURDEN = ("", "Burdened", "Stressed", "Strained", "Overtaxed", "Overloaded")
_CONDITIONS = (
    "Stone",
    "Slime",
    "Strngl",
    "FoodPois",
    "TermIll",
    "Blind",
    "Deaf",
    "Stun",
    "Conf",
    "Hallu",
    "Lev",
    "Fly",
    "Ride",
)


def window(screen: Sequence[str], row: int, column: int) -> list[str]:
    """The menu or text that ends at the cursor, without the map beside it."""
    last = _LAST_LINE.search(screen[row][: column + 1]) or _LAST_LINE.search(screen[row][:column])
    if last is None:
        return []
    left = last.start() if last.start() > 1 else 0
    return [line[left:].rstrip() for line in screen[:row]] + [last[1]]


def paged_message(cells: str, width: int, row: int, column: int) -> str | None:
    """The message that waits at --More--, or None if the cursor ends a window instead."""
    cursor = row * width + column
    marker = cells.find(MORE, max(0, cursor - len(MORE)), cursor + 1)
    if marker < 0 or row > _MOST_MESSAGE_ROWS:
        return None
    # A window has a margin on its left. So has a marker that did not fit on its message's line.
    if row and cells[marker - 1] == " " and marker % width < width - len(MORE):
        return None
    return " ".join(cells[:marker].split())


def status_of(numbers: Sequence[int], constants: Any) -> Status:
    def number(name: str) -> int:
        return int(numbers[getattr(constants, f"NLE_BL_{name}")])

    conditions = number("CONDITION")
    return Status(
        x=number("X"),
        y=number("Y") + 1,
        hp=number("HP"),
        max_hp=number("HPMAX"),
        power=number("ENE"),
        max_power=number("ENEMAX"),
        ac=number("AC"),
        level=number("XP"),
        experience_points=number("EXP"),
        gold=number("GOLD"),
        depth=number("DEPTH"),
        turn=number("TIME"),
        score=number("SCORE"),
        hunger=_HUNGER[number("HUNGER")],
        burden=_BURDEN[number("CAP")],
        conditions=[name for bit, name in enumerate(_CONDITIONS) if conditions >> bit & 1],
    )
