"""A scripted judge, which decides from nothing but the records in its request."""

import json

from plasticity.diagnosis.requests import RECORDS_HEADING
from tests.support.model_server import Answer

PROMISE = "avoids blunders"
"""An artifact covers every failure if one of its files says this."""


def records_of(conversation):
    return json.loads(conversation.turns[0].text.partition(RECORDS_HEADING)[2])


def honest(records):
    decisions = {decision["ply"]: decision for decision in records["decisions"]}
    if records["task"] == "failures":
        return {
            "recorded": [{"ply": ply, "failure": _described(decisions[ply])} for ply in records["recorded"]],
            "candidates": [{"ply": ply, "failure": None} for ply in records["candidates"]],
            "added": [],
        }
    artifacts = records["artifacts"]
    if records["task"] == "relations":
        covering = [a for a in artifacts if any(PROMISE in records["files"][path] for path in a["files"])]
        rows = [
            {"failure": failure["id"], "covering": _claims(covering, decisions[failure["ply"]])}
            for failure in records["failures"]
        ]
        return {"relations": rows}
    return {"decisions": [{"ply": ply, "relevant": _claims(artifacts, it)} for ply, it in decisions.items()]}


def judging(decide=honest):
    """A policy for a `ModelServer`. `decide` gives an object, a text or an `Answer`."""

    def policy(conversation):
        said = decide(records_of(conversation))
        return (
            said if isinstance(said, Answer) else Answer(said if isinstance(said, str) else json.dumps(said))
        )

    return policy


def _described(decision):
    description = f"Played {decision['move']} instead of {decision['best']}."
    return {"name": decision["severity"], "description": description, "evidence": "The engine's values."}


def _claims(artifacts, decision):
    touched = {run["path"] for run in decision["runs"]} | {p for p in decision["reads"] if p.endswith(".md")}
    return [{"artifact": each["id"], "used": bool(touched & set(each["files"]))} for each in artifacts]
