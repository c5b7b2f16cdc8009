"""Every command, on 840 chess games and on 10,080. Then `results` on a real MinIO.

A Study has 4 and 48 lineages of 200 games, and a file of problems as many rows as there are games.
`diagnose` labels two games, one of them with Stockfish. `diagnose-whole` labels 42 and 504 training games.
The made-up stores are written once, into the cache folder. Delete them there after a change of format.
"""

import argparse
import asyncio
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import chess

from benchmarks import view
from benchmarks.rig.lineages import cached, scratch, splits
from benchmarks.rig.made_up_labels import label_all
from benchmarks.rig.timing import PLASTICITY, Timing, print_heading, print_row, timed, typical
from plasticity.files import Files
from tests.support.judge import judging
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, random_chess, record_lineage
from tests.support.model_server import Answer, Call, ModelServer
from tests.support.s3_server import S3Server

ROUNDS, PLIES, CALLS = 20, 80, 4
GAMES = {"train": 16, "id": 12, "ood": 12}
KNOWN = {"provider": "anthropic", "name": "claude-sonnet-4-5"}
JUDGE = "diagnose made-up --provider anthropic --model claude-sonnet-4-5 --max-usd 10000"
COMMANDS = {
    "help": "--help",
    "list": "list",
    "results": "results made-up",
    "latex": "results made-up --format latex",
    "games": "games made-up",
    "costs": "costs made-up",
    "ledger": "ledger made-up --format csv",
    "describe": "describe made-up",
    "reuse": "reuse made-up",
    "transcript": "transcript made-up checkpoint_020_train_000",
    "atif": "transcript made-up checkpoint_020_train_000 --format atif",
    "watch": "watch made-up",
    "inventory": "inventory diff made-up 19 20",
    "ablate": "ablate made-up",
    "fit": "fit made-up",
    "compare": "compare made-up other",
    "compare-study": "compare study",
    "plan": "plan {folder}/priced.yaml",
    "plan-listed": "plan {folder}/listed.yaml",
    "plan-study": "plan {folder}/study.yaml --pilot study",
    "check": "check {folder}/listed.yaml",
    "estimate": f"{JUDGE} --estimate",
    "diagnose": f"{JUDGE} --base-url {{judge}} --sample 1 --checkpoint 20",
    "diagnose-whole": f"{JUDGE} --base-url {{judge}} --split train",
    "rates": "rates other",
    "labels": "labels other",
    "verify": "verify made-up",
    "resume": "run {folder}/priced.yaml",
    "repair": "repair made-up",
    "delete": "delete made-up --yes",
    "push": "tasks push {folder}/problems.jsonl --name sums",
    "problems": "run {folder}/problems.yaml",
    "export": "export made-up {folder}/copy",
    "report": "report made-up --out {folder}/report",
    "python": "import plasticity; plasticity.open('{store}').lineage('made-up').games()",
    "python-study": "import plasticity; plasticity.open('{store}').study('study').compare()",
    "python-run": "import asyncio, plasticity as p; asyncio.run(p.run('{folder}/priced.yaml', '{store}'))",
}
WRITERS = {"diagnose", "diagnose-whole", "python-run", "resume", "repair", "delete", "push", "problems"}
# Made-up scores are not what the rules give. `verify` says so once it has replayed each game to its end.
EXITS = {"verify": 1}
# Run in the command's process. Every try at a request passes through `send`.
COUNTING = """
import atexit
from botocore.httpsession import URLLib3Session
from plasticity.cli.main import main
sent, send = [], URLLib3Session.send
URLLib3Session.send = lambda session, request: sent.append(1) or send(session, request)
atexit.register(lambda: print(len(sent)))
main()
"""


def games_at(scale: int) -> int:
    return scale * sum(GAMES.values()) * (ROUNDS + 1)


def reflect(checkpoint: int) -> list[Files]:
    return [inventory_of({"tools/engine.py": f"DEPTH = {checkpoint}\n" * 1000})]


async def write_store(store: Path, scale: int) -> None:
    random, each = Random(0), PLIES // CALLS
    played = [random_chess(random, PLIES) for _ in range(20)]

    async def play(key, _):
        moves, won = (
            random.choice(played),
            random.random() < 0.1 + 0.7 * key.checkpoint / (key.checkpoint + 5),
        )
        said = [Said(moves[at : at + each]) for at in range(0, PLIES, each)]
        return MadeUpGame(said, float(won), feedback=[] if key.part == "train" else None)

    games = {split: count * scale for split, count in GAMES.items()}
    for name in "made-up", "other":
        await record_lineage(store, name, "chess-hard", games, play, reflect, rounds=ROUNDS)
    await label_all(store, "other", KNOWN, random)
    await view.write_store(store, replicates=2 * scale, in_study=5, in_long=1)


async def write_reviewed(store: Path, scale: int) -> None:
    moves, board, reviews = random_chess(random := Random(0), PLIES), chess.Board(), []
    for move in moves:
        label = random.choice(["ok", "ok", "ok", "blunder"])
        reviews.append(
            {"ply": board.ply(), "move": move, "label": label, "fen": board.fen(), "best_move": move}
        )
        board.push_san(move)

    async def play(key, setup):
        first = int(setup.side == "black")
        said = [Said(moves[at : at + 2], answered=True) for at in range(first, PLIES, 2)]
        return MadeUpGame(
            said, feedback=reviews[first::2] if key.part == "train" else None, opening=moves[:first]
        )

    await record_lineage(
        store, "made-up", "chess-hard", {"train": 2 * scale, "id": 1}, play, reflect, rounds=ROUNDS
    )


def store_at(scale: int) -> Path:
    return cached(f"commands-{scale}", lambda store: asyncio.run(write_store(store, scale)))


def write_inputs(folder: Path, scale: int, url: str) -> None:
    def write(file: str, spec: dict, name: str = "new", kind: str = "Lineage") -> None:
        manifest = {"apiVersion": "plasticity.dev/v1alpha1", "kind": kind, "metadata": {"name": name}}
        (folder / f"{file}.yaml").write_text(json.dumps(manifest | {"spec": spec}))

    chess = {"environment": splits("chess-hard", *(count * scale for count in GAMES.values()))}
    budget = {"budget": {"maxUsd": 10_000}}
    write("priced", chess | budget | {"model": priced_model("made-up"), "rounds": ROUNDS}, "made-up")
    write("listed", chess | budget | {"model": KNOWN | {"baseUrl": url}})
    arms = [{"name": arm, "model": priced_model(arm)} for arm in view.ARMS]
    write("study", budget | {"template": chess, "arms": arms, "replicates": 2 * scale}, kind="Study")
    problems = splits("problems", 10, 10) | {"options": {"file": "problems.jsonl", "checker": "math"}}
    guesser = {"provider": "baseline", "name": "learner"}
    write("problems", {"model": guesser, "environment": problems, "rounds": 0})
    with (folder / "problems.jsonl").open("w") as file:
        for number in range(games_at(scale)):
            question = (
                f"A shop sold {number} teas and 17 coffees. {'It was a busy day. ' * 10}How many drinks?"
            )
            answer = f"{'Add the coffees to the teas. ' * 10}\n#### {number + 17}"
            print(json.dumps({"question": question, "answer": answer}), file=file)


def obedient(conversation) -> Answer:
    asked = "bash tool" in conversation.turns[-1].text
    return Answer(calls=[Call("bash", {"command": "echo ready"})]) if asked else Answer("done")


def once(command: str, scale: int) -> Timing:
    with scratch() as name, ModelServer(obedient) as model, ModelServer(judging()) as judge:
        folder, store = Path(name), store_at(scale)
        write_inputs(folder, scale, model.model("anthropic")["baseUrl"])
        if command.startswith("diagnose"):
            store = cached(f"reviewed-{scale}", lambda store: asyncio.run(write_reviewed(store, scale)))
        if command in WRITERS:
            # A store replaces its files and never edits one, so links are as good as copies.
            store = shutil.copytree(store / "made-up", folder / "store/made-up", copy_function=os.link).parent
        if command == "repair":
            (store / "made-up/lineage.json").unlink()
        places = {"folder": folder, "store": store, "judge": judge.model("anthropic")["baseUrl"]}
        words = [PLASTICITY, *(word.format(**places) for word in COMMANDS[command].split())]
        if command.startswith("python"):
            words = [PLASTICITY.with_name("python"), "-c", COMMANDS[command].format(**places)]
        variables = {"PLASTICITY_STORE": str(store), "PLASTICITY_API_KEY": model.key}
        timing = timed(words, variables, EXITS.get(command, 0))
        if command.startswith("diagnose") and not judge.requests:
            raise SystemExit("The judge was never asked.")
        return timing


def on_s3(scale: int, repeats: int) -> str:
    """Transcripts are left out of the bucket, so a command that needed one would fail."""
    store = store_at(scale)
    found = (store / "made-up").rglob("[!.]*")
    paths = [path for path in found if path.is_file() and "checkpoint_" not in str(path)]
    with scratch() as folder, S3Server(folder) as server, ThreadPoolExecutor(8) as pool:
        client = server.client()

        def upload(path: Path) -> None:
            client.put_object(
                Bucket=server.bucket, Key=f"runs/{path.relative_to(store)}", Body=path.read_bytes()
            )

        list(pool.map(upload, paths))
        command = [PLASTICITY.with_name("python"), "-c", COUNTING, "results", "made-up", "--store"]
        timing = typical([timed([*command, server.location()], server.environment) for _ in range(repeats)])
    return f"{timing}; requests: {timing.output.split()[-1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*COMMANDS, "s3"], nargs="+", default=[*COMMANDS, "s3"])
    parser.add_argument("--scale", type=int, nargs="+", default=[1, 12], help="multiples of 840 games")
    parser.add_argument("--repeats", type=int, default=3, help="a figure is the median of this many runs")
    options = parser.parse_args()
    print_heading("command", *(f"{games_at(scale):,} games (CPU)" for scale in options.scale), "load")
    for command in options.only:
        if command == "s3":
            cells = ["`results` on S3", *(on_s3(scale, options.repeats) for scale in options.scale)]
        else:
            runs = [[once(command, scale) for _ in range(options.repeats)] for scale in options.scale]
            cells = [f"`{command}`", *map(typical, runs)]
        print_row([*cells, f"{os.getloadavg()[0]:.1f}"])


if __name__ == "__main__":
    main()
