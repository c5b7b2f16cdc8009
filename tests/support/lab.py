"""Runs small lineages through the real commands, against a scripted model."""

import asyncio
import json
import multiprocessing
import os
import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

import yaml
from click.testing import CliRunner

from plasticity.cli.main import main
from tests.support.model_server import Answer, Call, ModelServer

CACHE = "/tmp/plasticity-test-cache"
"""Sandboxes cannot enter root's home, so from a cache there each runner would copy their root folder."""


def bash(command):
    return Answer(calls=[Call("bash", {"command": command})])


def python(code):
    return Answer(calls=[Call("python", {"code": code})])


PLAY_OUT = python('while legal := game_api["get_legal_actions"]():\n    game_api["submit_action"](legal[0])')


def is_reflection(conversation):
    return "/workspace/feedback" in conversation.turns[0].text


def calls_made(conversation):
    return len(conversation.turns) // 2


def outputs(conversation):
    return [result.text for turn in conversation.turns for result in turn.results]


def scripted(actor=(PLAY_OUT,), reflection=()):
    """A policy that gives these answers in order, then stops. An answer may be a policy itself."""

    def policy(conversation):
        script, made = reflection if is_reflection(conversation) else actor, calls_made(conversation)
        answer = script[made] if made < len(script) else Answer("Done.")
        return answer(conversation) if callable(answer) else answer

    return policy


def keep(path, text, *, entrypoint=None):
    """A command that makes one file the inventory's only artifact."""
    mode = {"id": "FM-0001", "description": "Loses.", "status": "active", "trajectory_ids": []}
    artifact = {"id": "AR-0001", "description": "Helps.", "kind": "tool", "paths": [path], "status": "active"}
    artifact |= {
        "entrypoints": [f"{path}:{entrypoint}"] if entrypoint else [],
        "failure_mode_ids": ["FM-0001"],
    }
    files = {
        path: text,
        "tracking/failure_modes.json": json.dumps(
            {"schema_version": "failure_modes.v1", "failure_modes": [mode]}
        ),
        "tracking/artifacts.json": json.dumps({"schema_version": "artifacts.v1", "artifacts": [artifact]}),
    }
    return "".join(
        f"cat > /workspace/inventory/{name} <<'EOF'\n{body}\nEOF\n" for name, body in files.items()
    )


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def call_number(number):
    return lambda turns: len(turns) == 2 * number - 1


class Held:
    """Keeps a call from being answered, the first time that its turns meet the condition."""

    def __init__(self, policy, condition):
        self._policy, self._condition = policy, condition
        self.reached = self.released = False

    async def __call__(self, conversation):
        if not self.reached and self._condition(conversation.turns):
            self.reached = True
            while not self.released:
                await asyncio.sleep(0.02)
        return self._policy(conversation)


def kill_at(lab, held, **spec):
    run = lab.start(**spec)
    wait_until(lambda: held.reached or not run.process.is_alive())
    assert held.reached, run.output
    run.kill()


def _command(arguments, environment, log):
    import_module("tests.support.preloading")  # The fork server would keep an ImportError to itself.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
    os.environ.clear()
    os.environ.update(environment)
    with open(log, "w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    main(arguments)


@dataclass
class Run:
    process: multiprocessing.Process
    log: object

    @property
    def output(self):
        return self.log.read_text()

    def ends_with(self, code):
        self.process.join(900)
        assert self.process.exitcode == code, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def signal(self, number):
        os.kill(self.process.pid, number)

    def kill(self):
        self.process.kill()
        self.process.join()


class Lab(ExitStack):
    """`spec` starts as one Hex training game and no reflection. `serve` gives it a model."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.store, self.name = folder, str(folder / "store"), "trial"
        self.environment = {"AWS_EC2_METADATA_DISABLED": "true"}
        self.spec = {"model": {"provider": "baseline", "name": "learner"}, "rounds": 0, "parallelism": 4}
        self.games(train=1)
        self._runs = count()

    def games(self, preset="hex", level=100, **counts):
        splits = {
            split: {"games": counts.get(split, 0), "levels": [level]} for split in ("train", "id", "ood")
        }
        self.spec["environment"] = {"preset": preset, **splits}

    def serve(self, policy, provider="anthropic", **options):
        self.server = self.enter_context(ModelServer(policy, **options))
        self.spec["model"] = self.server.model(provider, maxOutputTokens=2000)
        self.spec["budget"] = {"maxUsd": 1000}
        self.environment["PLASTICITY_API_KEY"] = self.server.key
        return self.server

    def manifest(self, name=None, **spec):
        identity = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage"}
        return identity | {"metadata": {"name": name or self.name}, "spec": self.spec | spec}

    def start(self, **spec):
        self.spec |= spec
        return self.start_study([self.manifest()])

    def start_study(self, manifests, *options):
        path = self.folder / f"manifest-{next(self._runs)}.yaml"
        path.write_text(yaml.safe_dump_all(manifests))
        return self.launch("run", path, *options)

    def launch(self, *arguments):
        """Any command, in a process of its own."""
        log = self.folder / f"run-{next(self._runs)}.log"
        log.touch()
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.support.preloading"])
        arguments = [*map(str, arguments), "--store", self.store]
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        if os.geteuid() == 0:
            inherited.setdefault("XDG_CACHE_HOME", CACHE)
        run = Run(context.Process(target=_command, args=(arguments, inherited | self.environment, log)), log)
        run.process.start()
        self.callback(run.kill)
        return run

    def run(self, ends_with=0, **spec):
        return self.start(**spec).ends_with(ends_with)

    def command(self, *arguments, ends_with=0):
        result = CliRunner().invoke(
            main, [*map(str, arguments), "--store", self.store], env=self.environment, catch_exceptions=False
        )
        assert result.exit_code == ends_with, result.output
        return result

    def read(self, command, *arguments):
        return json.loads(self.command(*command.split(), self.name, *arguments, "--format", "json").stdout)

    def wait_for_moves(self, submissions):
        """Until a folder store's journal holds that many. Returns their moves."""

        def moved():
            segments = sorted(Path(self.store, self.name, "journal").glob("0*"))
            events = (event for path in segments for _, event in json.loads(path.read_bytes())["entries"])
            return [event["moves"] for event in events if event["type"] == "moved"]

        wait_until(lambda: len(moved()) >= submissions)
        return [move for moves in moved() for move in moves]

    def game(self):
        (only,) = self.read("games")
        return only

    def conversations(self, *, reflection):
        seen = (request.conversation for request in self.server.requests)
        return [each for each in seen if each and is_reflection(each) == reflection]
