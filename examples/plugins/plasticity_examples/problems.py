"""A task that is no game: one problem from a file, one answer, and a checker."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from plasticity.api.splits import Split
from plasticity.errors import BadInput
from plasticity.games.interface import Environment, GameSetup, IllegalMove, Outcome, Preset, SplitPlan, Task
from plasticity.games.mirroring import mirror
from plasticity.games.plugins import Options
from plasticity.sandbox.interface import BoardCode
from plasticity_examples.checkers import ANSWER_CHARACTERS, CHECKERS, Checker
from plasticity_examples.problem_file import Problem, read_problems

PROMPT = """\
Solve the problem below, and submit one answer: EXPECTS. You have
{max_calls} model calls, and a Bash or Python call is stopped after {tool_seconds} seconds.

- /workspace/inventory is kept from problem to problem, and you can only read it.
- /session is yours to write in, and is discarded once you have answered.

Answer with the submit_answer tool. In Python, task_api["submit_answer"](text) does the same, and
task_api["get_state"]() returns this dictionary:

{state}
"""

BASELINE = """
def play(seed):
    words = task_api["get_state"]()["problem"].split()
    numbers = [int(word.strip(".,?")) for word in words if word.strip(".,?").isdecimal()]
    task_api["submit_answer"](str(sum(numbers) if ADDS else seed % 10))
"""


class ProblemOptions(Options):
    file: str = Field(min_length=1, max_length=1000)
    """JSON Lines of `split`, `problem` and `answer`. A relative path starts at the working directory."""
    checker: Literal["number", "text"]

    def preset(self) -> Preset:
        checker = CHECKERS[self.checker]
        problems = read_problems(Path(self.file), checker)
        return Preset(
            environment=lambda: ProblemEnvironment(problems, checker),
            splits={split: SplitPlan(len(listed)) for split, listed in problems.items()},
            submit_tool="submit_answer",
            submit_parameter="answer",
            # Of the contents, so that saving the file with other line endings changes nothing.
            versions={"problems": hashlib.sha256(json.dumps(problems).encode()).hexdigest()[:16]},
        )


class Attempt(Task):
    def __init__(self, problem: Problem, checker: Checker) -> None:
        self._problem, self._checker = problem, checker
        # Without this opening, the same answer to two problems would count as a repeated game.
        self.moves = [problem.name]

    def parse(self, text: str) -> str:
        answer = text.strip()
        if len(answer) > ANSWER_CHARACTERS or self._checker.read(answer) is None:
            raise IllegalMove(
                f"Answer in up to {ANSWER_CHARACTERS} characters, with {self._checker.expects}."
            )
        return answer

    async def play(self, move: str) -> None:
        self.moves.append(move)

    def outcome(self) -> Outcome | None:
        if len(self.moves) == 1:
            return None
        right = self._checker.read(self.moves[1]) == self._checker.read(self._problem.answer)
        return Outcome(1, "right answer") if right else Outcome(0, "wrong answer")

    def state(self) -> dict[str, Any]:
        return {"problem": self._problem.statement}

    async def feedback(self) -> list[dict[str, Any]]:
        """It says whether the answer was right, and never what the right one is."""
        if (outcome := self.outcome()) is None:
            return []
        return [
            {"ply": 1, "move": self.moves[1], "label": "ok" if outcome.score else "wrong", **self.state()}
        ]


class ProblemEnvironment(Environment):
    def __init__(self, problems: Mapping[Split, Sequence[Problem]], checker: Checker) -> None:
        self._problems, self._checker = problems, checker

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        for split, plan in splits.items():
            if plan.games > (listed := len(self._problems[split])):
                raise BadInput(
                    "InvalidSpec",
                    f"spec.environment.{split}.games: {plan.games} is more than the file's {listed} problems",
                )
        return {}

    def new_game(self, setup: GameSetup) -> Task:
        return Attempt(self._problems[setup.split][setup.index], self._checker)

    def board_code(self) -> BoardCode:
        return mirror("task_api", "submit_answer", lists_moves=False)

    def actor_prompt(self) -> str:
        return PROMPT.replace("EXPECTS", self._checker.expects)

    def baseline_tool(self, strength: int) -> str:
        """It guesses a digit, and once it has learned, adds up the problem's numbers."""
        return f"ADDS = {strength > 0}\n{BASELINE}"
