"""A folder of tasks as a preset, and how its tasks are dealt to the splits."""

import os
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from pydantic import AfterValidator, Field

from plasticity.api.path_options import CONTENTS
from plasticity.api.resource import Resource
from plasticity.api.splits import SPLITS, Split
from plasticity.errors import BadInput
from plasticity.games.deck import Card, Deck, Spent
from plasticity.games.interface import USUAL_LIMITS, Environment, Game, GameSetup, Preset, SplitPlan
from plasticity.games.plugins import Options
from plasticity.sandbox.proxy import parse_entry
from plasticity.tasks.harbor.task import Task, hashed

LEAVE_OUT = "Mend each, or leave it out with spec.environment.options.exclude."
_OPTIONS = "spec.environment.options"
LIMITS = replace(USUAL_LIMITS, actor_calls=100, actor_tool_seconds=600, active_seconds=3600)
_PROMPT = """\
Do the task below on the machine that your Bash tool runs on. Your inventory from earlier rounds is in \
/workspace/inventory, read-only: look there first. You have {max_calls} model calls and {active_minutes} \
minutes, and one command may run for {tool_seconds} seconds. When you are done, reply without calling a \
tool. The machine is then graded as you left it.

{state}"""


def _host(entry: str) -> str:
    parse_entry(entry)
    return entry


class AllowHosts(Resource):
    agent: list[Annotated[str, AfterValidator(_host)]] = Field(default=[])
    grader: list[Annotated[str, AfterValidator(_host)]] = Field(default=[])


class TaskOptions(Options):
    folder: str = Field(min_length=1)
    train: list[str] | None = None
    id: list[str] | None = None
    ood: list[str] = Field(default=[])
    exclude: list[str] = Field(default=[])
    allow_hosts: AllowHosts = AllowHosts()

    def preset(self) -> Preset:
        tasks, faults = self.read()
        if faults:
            listed = "".join(f"\n  {name}: {fault}" for name, fault in faults.items())
            raise BadInput("InvalidTask", f"These tasks cannot be run. {LEAVE_OUT}{listed}")
        deck = _Deck(tasks, self)
        dealt, hosts = deck.dealt(0), self.allow_hosts
        used = sorted((task for split in SPLITS for task in dealt[split]), key=lambda task: task.name)
        rulings = ["These are the user's own tasks, and none of the paper's games."]
        rulings += [f"The {who} may reach {', '.join(listed)}." for who, listed in hosts if listed]
        if shared := sum(not task.grader_place for task in used):
            rulings.append(
                f"In {shared} of {len(used)} tasks the grader runs in the agent's own container, where an "
                "agent with its rights can tamper with it."
            )
        if unproven := [task.name for task in used if not task.has_solution]:
            rulings.append(f"These tasks have no solution, so they are unproven: {', '.join(unproven)}.")
        return Preset(
            lambda: TaskSet(used, hosts, [split for split in SPLITS if not dealt[split]]),
            {split: SplitPlan(deck.size(split)) for split in SPLITS},
            limits=LIMITS,
            rulings=tuple(rulings),
            versions={CONTENTS: hashed([(task.name, task.digest) for task in used])},
            deck=deck,
        )

    def read(self) -> tuple[list[Task], dict[str, str]]:
        """The tasks that can be run, and what is wrong with each of the others."""
        root = Path(self.folder)
        folders = {
            folder.relative_to(root).as_posix() if folder != root else root.resolve().name: folder
            for folder in _task_folders(root)
        }
        if not folders:
            raise BadInput("InvalidSpec", f"{_OPTIONS}.folder: {root} holds no folder with a task.toml")
        for field in (*SPLITS, "exclude"):
            for glob in getattr(self, field) or ():
                if not any(fnmatchcase(name, glob) for name in folders):
                    raise BadInput("InvalidSpec", f"{_OPTIONS}.{field}: no task is named {glob!r:.80}")
        named = None if self.train is None or self.id is None else [*self.train, *self.id, *self.ood]
        tasks, faults = [], {}
        for name, folder in sorted(folders.items()):
            if not _matches(name, self.exclude) and (named is None or _matches(name, named)):
                try:
                    tasks.append(Task(name, folder))
                except (OSError, ValueError) as fault:
                    faults[name] = str(fault)
        return tasks, faults


def _task_folders(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if "task.toml" in names or "instruction.md" in names:
            folders.clear()
            yield Path(folder)


def _matches(name: str, globs: Sequence[str] | None) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs or ())


class _Deck(Deck):
    """Tasks that no split names go to `train` and `id`, unless the manifest names those."""

    recurs = fractions = True

    def __init__(self, tasks: Sequence[Task], options: TaskOptions) -> None:
        self._open: list[Split] = [split for split in SPLITS if getattr(options, split) is None]
        self._named = {
            split: [task for task in tasks if _matches(task.name, getattr(options, split))]
            for split in SPLITS
        }
        taken = {task.name for named in self._named.values() for task in named}
        self._rest = [task for task in tasks if task.name not in taken]
        seen: dict[str, tuple[Task, str]] = {}
        for where, group in (*self._named.items(), (" or ".join(self._open), self._rest)):
            for task in group:
                other, there = seen.setdefault(task.identity, (task, where))
                if other is not task or there != where:
                    raise BadInput(
                        "InvalidSpec",
                        f"{_OPTIONS}: {other.name} ({there}) and {task.name} ({where}) are the same task by "
                        "content. A task may stand once, in one split.",
                    )
        self.dealt = cache(self._deal)

    def _deal(self, seed: int) -> Mapping[Split, list[Task]]:
        def shuffled(tasks: Sequence[Task], purpose: str) -> list[Task]:
            return sorted(tasks, key=lambda task: hashed(seed, purpose, task.identity))

        rest, ways = shuffled(self._rest, "deal"), len(self._open)
        dealt = self._named | {split: rest[at::ways] for at, split in enumerate(self._open)}
        return {split: shuffled(tasks, "order") for split, tasks in dealt.items()}

    def size(self, split: Split) -> int:
        return len(self.dealt(0)[split])

    def deal(self, split: Split, lane: int, place: int, seed: int, spent: Spent) -> Card:
        """More games than tasks go round the split again."""
        tasks = self.dealt(seed)[split]
        return Card(task=tasks[place % len(tasks)].identity)


class TaskSet(Environment):
    kind = "task"

    def __init__(self, tasks: Sequence[Task], hosts: AllowHosts, empty: Sequence[Split]) -> None:
        self.tasks, self.hosts = {task.identity: task for task in tasks}, hosts
        self._empty = empty

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        for split in self._empty:
            if splits[split].games:
                raise BadInput("InvalidSpec", f"{_OPTIONS}.{split}: this split has games, but no task")
        return {}

    def new_game(self, setup: GameSetup) -> Game:
        raise TypeError("A task has no moves.")

    def actor_prompt(self) -> str:
        return _PROMPT

    def baseline_tool(self, strength: int) -> str:
        raise BadInput("InvalidSpec", "spec.model.name: the one baseline for tasks is reference")
