"""Actions a second through nh.sh, and memory over a game of 50,000 actions, in real `plasticity run`s.

Run it from the repository's root, as `python -m benchmarks.nethack`. A scripted local server is the model.
Loops are timed inside the sandbox, so they include nh.sh, the tunnel, the journal and the game's process.
"""

import re
import tempfile
import time
from pathlib import Path

import psutil

from tests.games.nethack_playing import game_processes
from tests.support.lab import Lab, bash, calls_made, outputs
from tests.support.model_server import Answer

# Steps and searches, which take game time; the spaces clear any --More--.
WALK = "hl s jk s "
MIB = 2**20


def timed(calls: int, keys: str) -> Answer:
    loop = f"for ((n = 0; n < {calls}; n++)); do ./nh.sh keys '{keys}' > /dev/null || exit; done"
    return bash(f'began=$EPOCHREALTIME; {loop}; echo "timed $began $EPOCHREALTIME"')


def lingering(calls: int) -> Answer:
    """Calls of 20 keys, with a turn in every tenth: at a turn a key, the hero would soon starve."""
    looks = r"\e:" * 9 + r"\e"
    call = f"""((n % 10)) && key=: || key=s; ./nh.sh keys "$key"'{looks}' > /dev/null"""
    return bash(f"for ((n = 0; n < {calls}; n++)); do {call}; done")


def play(answers: list[Answer]) -> tuple[list[float], list[tuple[float, float]], dict]:
    """Seconds in each call, the MiB of the runner and the game's process before each, and the game's row."""
    memory = []

    def policy(conversation):
        if games := game_processes(run.process.pid):
            both = psutil.Process(run.process.pid), games[0]
            memory.append(tuple(process.memory_info().rss / MIB for process in both))
        made = calls_made(conversation)
        return answers[made] if made < len(answers) else Answer("Done.")

    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.spec["environment"] = {"preset": "nethack", "train": {"games": 1}}
        lab.serve(policy)
        run = lab.start()
        run.ends_with(0)
        printed = "\n".join(outputs(lab.conversations(reflection=False)[-1]))
        seconds = [float(end) - float(began) for began, end in re.findall(r"timed (\S+) (\S+)", printed)]
        return seconds, memory, lab.game()


def bare_nle() -> float:
    from nle import nethack
    from nle.env.tasks import NetHackChallenge

    game = NetHackChallenge(character="val-dwa-law-fem")
    nethack.Nethack.set_initial_seeds(game.nethack, 1, 1, False)
    game.reset()
    actions = [nethack.ACTIONS.index(ord(key)) for key in WALK * 100]
    began = time.perf_counter()
    for action in actions:
        game.step(action)
    seconds = time.perf_counter() - began
    game.close()
    return len(actions) / seconds


def main() -> None:
    bare = bare_nle()
    print(f"{'NLE in process, for scale':<28}{bare:8,.0f} actions/s")
    for calls, keys in [(300, "s"), (10, WALK * 10), (1, WALK * 100)]:
        (seconds,), _, game = play([timed(calls, keys)])
        assert game["actions"] == calls * len(keys), game["ending"]
        rate = game["actions"] / seconds
        print(f"{f'nh.sh, {len(keys)} keys a call':<28}{rate:8,.0f} actions/s {rate / bare:6.3f}x")

    # The last call ends the game, so the last measurement comes one call before it.
    _, memory, game = play([*[lingering(500)] * 4, lingering(499), lingering(1)])
    print(f"\nA game of {game['actions']:,} actions in {len(game['moves']):,} calls ({game['ending']})")
    for fifth, (runner, process) in enumerate(memory):
        print(f"{fifth * 10_000:>6,} actions: runner {runner:6.1f} MiB, game's process {process:5.1f} MiB")


if __name__ == "__main__":
    main()
