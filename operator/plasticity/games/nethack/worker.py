"""A game's own process. It reads a batch of keys in hexadecimal on each line, and answers with a `View`."""

import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import msgspec

from plasticity.games.nethack.challenge import Challenge
from plasticity.games.nethack.library import Library

# Processor time, so that a busy machine is not taken for a hang. The timer's signal ends the process.
CPU_SECONDS_A_KEY = 10


def serve(package: Path, folder: Path, seed: int) -> None:
    # NetHack must not read or write the pipes by itself.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    game = Challenge(Library(package, folder, seed))
    while True:
        replies.write(msgspec.json.encode(game.report()) + b"\n")
        replies.flush()
        if not (line := requests.readline()):
            return
        for key in bytes.fromhex(line):
            if game.record.ending is None:
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_A_KEY)
                game.press(key)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
    finally:
        # A parent that was killed shows as the end of the input, and cannot clean up.
        shutil.rmtree(sys.argv[2], ignore_errors=True)
