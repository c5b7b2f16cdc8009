"""The options of `preset: problems`, and the preset that they make."""

import hashlib
import json
from pathlib import Path
from typing import Literal

from pydantic import Field

from plasticity.api.path_options import CONTENTS
from plasticity.api.splits import SPLITS
from plasticity.games.deck import Pool
from plasticity.games.interface import POOL, Preset, SplitPlan
from plasticity.games.plugins import Options
from plasticity.tasks.problems.checkers import CHECKERS
from plasticity.tasks.problems.problem_file import read_problems
from plasticity.tasks.problems.quiz import Quiz

USUAL_GAMES = {"train": 20, "id": 100, "ood": 100}


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class ProblemOptions(Options):
    file: str = Field(min_length=1, max_length=1000)
    checker: Literal["math", "number", "text"] = "math"
    problem_column: str | None = Field(default=None, min_length=1, max_length=100)
    answer_column: str | None = Field(default=None, min_length=1, max_length=100)

    def preset(self) -> Preset:
        checker = CHECKERS[self.checker]
        problems = read_problems(Path(self.file), checker, self.problem_column, self.answer_column)
        pool = {split: [each.name for each in problems if each.split == split] for split in SPLITS}
        return Preset(
            environment=lambda: Quiz({each.name: each for each in problems}, checker()),
            splits={split: SplitPlan(min(USUAL_GAMES[split], len(pool[split]))) for split in SPLITS},
            deck=Pool(pool),
            submit_tool="submit_answer",
            submit_parameter="answer",
            # Of what was read, so that saving the file in another form or order changes nothing.
            versions={POOL: _hash([(each.key, each.split) for each in problems]), CONTENTS: _hash(problems)},
            rulings=(
                f"The problems are the user's, and none of the paper's games. The checker is {self.checker}.",
                "A reply with no tool call is the final answer, and forfeits only if none can be read in it.",
                "No training problem comes again until the file's have all been used.",
            ),
        )
