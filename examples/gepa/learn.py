"""GEPA as a learning method: it evolves AGENTS.md, and judges each version by trial games."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from shutil import copytree
from urllib.request import Request, urlopen

import gepa

INVENTORY, FEEDBACK = Path("/workspace/inventory"), Path("/workspace/feedback")
ADVICE = INVENTORY / "AGENTS.md"


def ask(prompt):
    body = {"model": os.environ["PLASTICITY_MODEL"], "messages": [{"role": "user", "content": prompt}]}
    url, headers = f"{os.environ['OPENAI_BASE_URL']}/chat/completions", {"Content-Type": "application/json"}
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)["choices"][0]["message"]["content"] or ""


def try_inventory(advice, *options):
    with tempfile.TemporaryDirectory() as candidate:
        copytree(INVENTORY, candidate, dirs_exist_ok=True)
        Path(candidate, ADVICE.name).write_text(advice)
        return json.loads(subprocess.check_output(["try-inventory", candidate, *options]))


class Games:
    """GEPA's adapter. Its examples are the numbers of the round's training games."""

    propose_new_texts = None

    def __init__(self, advice, games):
        # The parent has played them all already.
        self.played = {(advice, n): game | {"feedback": FEEDBACK / "games" / game["id"]} for n, game in games}
        self.left = int(os.environ["PLASTICITY_TRIAL_GAMES"])

    def evaluate(self, batch, candidate, capture_traces=False):
        advice = candidate["advice"]
        if unplayed := sorted({number for number in batch if (advice, number) not in self.played}):
            trial = try_inventory(advice, "--only", ",".join(map(str, unplayed)))
            self.played |= {(advice, game["game"]): game for game in trial["games"]}
            self.left = trial["trial_games_left"]
        games = [self.played[advice, number] for number in batch]
        return gepa.EvaluationBatch(games, [game["score"] or 0 for game in games], games)

    def make_reflective_dataset(self, candidate, batch, components):
        def told(game, name):
            return Path(game["feedback"], f"{name}.jsonl").read_text()[-6000:]

        records = [
            {"Trace": told(game, "trace"), "Feedback": told(game, "feedback"), "Score": game["score"]}
            for game in batch.trajectories
        ]
        return {"advice": records}


parent = ADVICE.read_text() if ADVICE.exists() else ""
training = json.loads((FEEDBACK / "summary.json").read_text())["games"]
adapter = Games(parent, enumerate(training))
result = gepa.optimize(
    seed_candidate={"advice": parent},
    trainset=list(range(len(training))),
    adapter=adapter,
    reflection_lm=ask,
    skip_perfect_score=False,
    max_metric_calls=len(training) + adapter.left,
    stop_callbacks=[lambda state: adapter.left < len(training)],  # A new version may play them all.
)
if (best := result.best_candidate["advice"]) != parent:
    ADVICE.write_text(best)
