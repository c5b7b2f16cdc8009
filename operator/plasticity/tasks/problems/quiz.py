"""One problem and one answer. The verdict is the other side's move, so the journal holds it for good."""

from collections.abc import Mapping
from typing import Any, get_args

from plasticity.api.splits import Split
from plasticity.games.interface import Display, Environment, GameSetup, IllegalMove, Outcome, SplitPlan, Task
from plasticity.games.mirroring import mirror
from plasticity.sandbox.interface import BoardCode
from plasticity.tasks.problems.checkers import ANSWER_CHARACTERS, Checker, Verdict
from plasticity.tasks.problems.problem_file import Problem

PROMPT = """\
Solve the problem below. Its answer is EXPECTS.
You have {max_calls} model calls, and a Bash or Python call is stopped after {tool_seconds} seconds.

- /workspace/inventory is kept from problem to problem, and you can only read it.
- /session is yours to write in, and is discarded once you have answered.

You can answer once. Call submit_answer, or call no tool and end your reply with the answer in \\boxed{}.
In Python, task_api["submit_answer"](text) answers too, and task_api["get_state"]()["problem"] is the problem.

{state}
"""

BASELINE = """
def play(seed):
    words = [word.strip("$.,?") for word in task_api["get_state"]()["problem"].split()]
    total = sum(int(word) for word in words if word.isdecimal() and len(word) < 20)
    task_api["submit_answer"](str(total if HAS_LEARNED else seed % 10))
"""


class Question(Task):
    def __init__(self, problem: Problem, checker: Checker) -> None:
        self._problem, self._checker = problem, checker
        self.moves, self.task_name = [], problem.name

    def state(self) -> dict[str, Any]:
        return {"problem": self._problem.statement}

    def described(self) -> str:
        return self._problem.statement

    def actor_to_move(self) -> bool:
        return not self.moves

    def move_in_reply(self, text: str) -> str | None:
        return self._checker.answer_in(text)

    def parse(self, text: str) -> str:
        move = text.strip()
        if move in get_args(Verdict) if self.moves else self._checker.accepts(move):
            return move
        raise IllegalMove(
            f"The answer must be {self._checker.expects}, in up to {ANSWER_CHARACTERS} characters."
        )

    async def play(self, move: str) -> None:
        self.moves.append(move)

    async def opponent_move(self) -> str:
        verdicts = {await self._checker.verdict(right, self.moves[0]) for right in self._problem.answers}
        return min(verdicts, key=get_args(Verdict).index)

    def outcome(self) -> Outcome | None:
        if len(self.moves) < 2:
            return None
        return Outcome(float(self.moves[1] == "right"), f"{self.moves[1]} answer")

    async def dispute(self) -> str | None:
        """A slower or faster machine may leave other answers undecided."""
        if self.outcome() and {self.moves[1], await self.opponent_move()} == {"right", "wrong"}:
            return f"the checker does not find its answer {self.moves[1]}"
        return None

    async def feedback(self) -> list[dict[str, Any]]:
        """It says whether the answer was right, and never what the right one is."""
        if not (outcome := self.outcome()):
            return []
        return [
            {"ply": 0, "move": self.moves[0], "label": "ok" if outcome.score else self.moves[1]}
            | self.state()
        ]


class _CallsAlone(Display):
    shows_moves = False


class Quiz(Environment):
    takes_replies = True

    def __init__(self, problems: Mapping[str, Problem], checker: Checker) -> None:
        self._problems, self._checker = problems, checker

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        return await self._checker.prepare()

    def new_game(self, setup: GameSetup) -> Task:
        return Question(self._problems[setup.opening[0]], self._checker)

    def board_code(self) -> BoardCode:
        return mirror("task_api", "submit_answer", lists_moves=False)

    def display(self) -> Display:
        return _CallsAlone()

    def actor_prompt(self) -> str:
        return PROMPT.replace("EXPECTS", self._checker.expects)

    def baseline_tool(self, strength: int) -> str:
        """It guesses a digit, and once it has learned, adds up the problem's numbers."""
        return f"HAS_LEARNED = {strength > 0}\n{BASELINE}"

    async def close(self) -> None:
        await self._checker.close()
