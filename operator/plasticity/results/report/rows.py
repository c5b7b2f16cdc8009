"""The rows that only a report has. Whose they are is added to all of them at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec.structs import asdict

from plasticity.excerpts import shortened
from plasticity.models.prices import PriceList
from plasticity.results.description import description
from plasticity.results.tables import Row, origin_row
from plasticity.run.price_lists import Pricing, repriced
from plasticity.store.layout import Head
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord, ReflectionResult

REASON_CHARACTERS = 2000


def lineage_row(lineage: StoredLineage) -> Row:
    experiment, described = lineage.head.experiment, description(lineage)
    names = ("served_model", "state", "rounds", "started", "release")
    return {name: described[name] for name in names} | {
        "baseline": not experiment.spec.model.paid,
        "raw_scores": experiment.raw_scores,
        "score_scale": experiment.scale,
        "split": experiment.main_split,
        "versions": ", ".join(f"{name} {version}" for name, version in experiment.versions.items()),
        **origin_row(experiment),
    }


def price_rows(prices: PriceList, source: str, role: str) -> list[Row]:
    named = {source: prices.tiers, f"{source}, flex tier": prices.flex}
    return [{"source": name, **asdict(tier), "role": role} for name, tiers in named.items() for tier in tiers]


def forfeit_rows(games: Iterable[Row]) -> list[Row]:
    counts = Counter((game["split"], game["forfeit"]) for game in games if game["forfeit"])
    return [{"split": split, "cause": cause, "games": count} for (split, cause), count in counts.items()]


def rejection_of(head: Head, key: EpisodeKey, result: ReflectionResult) -> str | None:
    """Why the checks or the gate turned it away."""
    gates = (each.turned_away.get(key.number) for each in head.checkpoints if each.index == key.checkpoint)
    return result.error or next(gates, None)


def rejection_rows(
    lineage: StoredLineage, records: Iterable[EpisodeRecord], prices: Pricing | None
) -> list[Row]:
    return [
        {
            "checkpoint": record.key.checkpoint,
            "attempt": record.result.attempt,
            "cost_usd": sum(
                line.usd for line in repriced(record.ledger, prices) if line.booking == "confirmed"
            ),
            "reason": shortened(reason, REASON_CHARACTERS),
        }
        for record in records
        if isinstance(record.result, ReflectionResult)
        and (reason := rejection_of(lineage.head, record.key, record.result))
    ]


def play_row(games: Sequence[Row], score: float | None, from_shell: bool) -> Row:
    """The play side of the paper's Table 3, for one split. With no score, that is unfinished."""
    if score is None:
        return {"score": None}
    # In a board game tools run in Python, so shell commands would say nothing of their use.
    commands = sum(game.get("shell_commands", 0) for game in games) if from_shell else 0
    tool_commands = sum(game.get("tool_commands", 0) for game in games)
    return {
        "tool_calls_per_game": tool_commands / len(games) if commands else None,
        "tool_call_share": tool_commands / commands if commands else None,
        "actions_per_game": fmean(game["actions"] for game in games) if "actions" in games[0] else None,
        "dug_down": sum(game["dug_down"] for game in games) if "dug_down" in games[0] else None,
        "score": score,
    }
