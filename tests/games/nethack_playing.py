"""Starts NetHack games, and types in them."""

import random
from contextlib import asynccontextmanager

import psutil

from plasticity.games.nethack.game import NetHackGame
from plasticity.games.nethack.keys import CHALLENGE_KEYS, write_keys

QUIT = r"\e\e\e#quit\ry"


@asynccontextmanager
async def nethack(seed=1):
    game = NetHackGame(seed)
    await game.start()
    try:
        yield game
    finally:
        await game.close()


async def type_in(game, *batches):
    for batch in batches:
        await game.play(game.parse(batch))
    return game.state()


def wandering(seed, count):
    """Mostly steps and spaces, with every other key now and then, save those that end, refuse or list."""
    others = sorted(CHALLENGE_KEYS - set(b"<SO!#\xf1\xbf"))
    dice = random.Random(seed)
    return bytes(
        dice.choice(others if dice.random() < 0.2 else b"hjklyubnHJKLs   \x1b") for _ in range(count)
    )


async def wander(game, keys, batch):
    messages = []
    for start in range(0, len(keys), batch):
        if not game.outcome():
            messages += (await type_in(game, write_keys(keys[start : start + batch])))["messages"]
    return messages


def game_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        try:
            if "plasticity.games.nethack.worker" in child.cmdline():
                found.append(child)
        except psutil.Error:
            continue
    return found
