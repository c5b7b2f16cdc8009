"""A stored lineage as rows, in the shapes that the commands print."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from statistics import median
from typing import Any

from msgspec.structs import asdict, replace

from plasticity.api.splits import SPLITS
from plasticity.errors import BadInput
from plasticity.models.ledger import Accounts, LedgerLine, Phase, account_of, confirmed_usd, merge
from plasticity.run.price_lists import Pricing, priced_checkpoints, repriced
from plasticity.run.verdict import membership_columns
from plasticity.store.amendments import shares
from plasticity.store.bookings import accounts_so_far, ledger_of
from plasticity.store.diagnoses.stored import judges_accounts, read_diagnoses, read_settlements
from plasticity.store.events import Event
from plasticity.store.follower import Follower
from plasticity.store.layout import Head
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord, Experiment, GameResult, Reuse
from plasticity.store.summary import CheckpointSummary, learning_costs, repeats, score_spreads
from plasticity.store.transcript import printed_in, transcript_of, turn_row

Row = dict[str, Any]

_OUTCOMES = ("wins", "draws", "losses")


def identity(experiment: Experiment) -> Row:
    """The columns that every row has, so that tables of several lineages can be stacked."""
    return {
        "lineage": experiment.name,
        "model": experiment.model_label,
        "environment": experiment.task,
        "seed": experiment.seed,
    }


def origin_row(experiment: Experiment) -> Row:
    """Both are None for a lineage that began empty. The cost alone is None where it is unknown."""
    if not (origin := experiment.origin):
        return {"origin": None, "inherited_cost_usd": None}
    source = f"checkpoint {origin.checkpoint} of {origin.lineage}" if origin.lineage else "supplied files"
    return {
        "origin": f"{source}, without {', '.join(origin.without)}" if origin.without else source,
        "inherited_cost_usd": origin.inherited.usd if origin.inherited else None,
    }


def origin_in_words(experiment: Experiment) -> str:
    """Empty for a lineage that began with nothing."""
    origin, cost = origin_row(experiment).values()
    inherited = "is unknown" if cost is None else f"was ${cost:,.4f} as billed"
    return f"It starts from {origin}, whose learning cost {inherited}." if origin else ""


def _as_settled(
    episode: str, lines: Iterable[LedgerLine], billed: Mapping[tuple[str, int], Decimal]
) -> list[LedgerLine]:
    return [
        replace(line, booking="discarded", usd=billed[episode, number])
        if (episode, number) in billed
        else line
        for number, line in enumerate(lines, 1)
    ]


def ungraded_games(checkpoints: Sequence[CheckpointSummary]) -> int:
    return sum(tally.ungraded for each in checkpoints for tally in each.splits.values())


def rejected_rounds(heads: Sequence[Head]) -> str:
    """Nothing, or a warning that a flat curve may be due to a broken method. A gate is meant to reject."""
    rounds = [each for head in heads for each in head.checkpoints[:-1]]
    lost = sum(0 < each.attempts == each.rejections and not each.turned_away for each in rounds)
    said = f"In {lost} of {len(rounds)} rounds every reflection was rejected, so nothing was learned."
    return f"{said} The report says why." if lost else ""


def result_rows(lineage: StoredLineage, prices: Pricing | None = None) -> list[Row]:
    """Finished splits alone: the games that end first are no fair sample of the rest."""
    experiment, checkpoints = lineage.head.experiment, priced_checkpoints(lineage, prices)
    repeated, origin = repeats(checkpoints, experiment.origin), experiment.origin
    spreads, owner = score_spreads(checkpoints), identity(experiment)
    ungraded = ungraded_games(checkpoints)
    if place := experiment.place:
        owner |= membership_columns(place) | {"complete": lineage.head.state == "complete"}
    return [
        {
            "lineage": experiment.name,
            "checkpoint": checkpoint.index,
            "split": split,
            "games": tally.games,
            **{name: None if tally.raw or tally.partial else getattr(tally, name) for name in _OUTCOMES},
            "score": tally.score,
            "learning_cost_usd": cost.usd,
            "learning_tokens": cost.usage.total,
            "forfeits": sum(tally.forfeits.values()),
            "repeats": repeated.get((checkpoint.index, split)),
            "model": owner["model"],
        }
        | ({"inherited_cost_usd": origin.inherited and origin.inherited.usd} if origin else {})
        | ({"median": float(median(tally.raw)), "maximum": float(max(tally.raw))} if tally.raw else {})
        | ({"score_scale": experiment.scale} if tally.raw else {})
        | ({"ungraded": tally.ungraded} if ungraded else {})
        | spreads.get((checkpoint.index, split), {})
        | owner
        for checkpoint, cost in zip(checkpoints, learning_costs(checkpoints), strict=True)
        for split in SPLITS
        if (tally := checkpoint.splits.get(split)) and tally.games and checkpoint.finished(split, experiment)
    ]


def reuse_rows(lineage: StoredLineage) -> list[Row]:
    """Of finished splits. A game without a board API has no decisions to count."""
    return [
        {"checkpoint": checkpoint.index, "split": split}
        | (asdict(tally.reuse) if tally.reuse else dict.fromkeys(Reuse.__struct_fields__))
        | identity(lineage.head.experiment)
        for checkpoint in lineage.head.checkpoints
        for split in SPLITS
        if (tally := checkpoint.splits.get(split)) and checkpoint.finished(split, lineage.head.experiment)
    ]


def in_order(key: EpisodeKey) -> tuple[int, int, int]:
    return key.checkpoint, (*SPLITS, "reflection", "trial", "gate").index(key.part), key.number


def game_rows(
    lineage: StoredLineage, prices: Pricing | None = None, records: Sequence[EpisodeRecord] = ()
) -> list[Row]:
    """`seed` is the game's own. `records` are the lineage's, if they have been read already."""
    owner = identity(lineage.head.experiment)
    owner["lineage_seed"] = owner.pop("seed")
    rows = {
        in_order(record.key): _game_row(record, record.result, prices) | owner
        for record in records or lineage.records()
        if isinstance(record.result, GameResult)
    }
    return [rows[place] for place in sorted(rows)]


def _game_row(record: EpisodeRecord, result: GameResult, prices: Pricing | None) -> Row:
    calls = [line for line in repriced(record.ledger, prices) if line.booking == "confirmed"]
    return {
        "id": record.key.id,
        "checkpoint": record.key.checkpoint,
        "split": record.key.part,
        "level": result.setup.level,
        "side": result.setup.side,
        "seed": result.setup.seed,
        "score": result.score if result.graded else None,
        "forfeit": result.forfeit,
        "ending": result.ending,
        **result.details,
        "moves": result.moves,
        "calls": len(calls),
        "cost_usd": sum((line.usd for line in calls), Decimal(0)),
        "cpu_seconds": record.cpu_seconds,
        "tool_seconds": record.tool_seconds,
        "inexact_resumes": record.inexact_resumes,
    } | ({"task": result.task} if result.task else {})


def _ledgers(lineage: StoredLineage) -> Iterator[tuple[EpisodeKey, Sequence[LedgerLine]]]:
    unfinished = lineage.unfinished()
    yield from ((record.key, record.ledger) for record in lineage.records())
    yield from ((key, ledger_of(events)) for key, events in unfinished.items())


def ledger_rows(lineage: StoredLineage, prices: Pricing | None = None) -> list[Row]:
    """A judge's calls come last, and always as billed."""
    own = sorted(_ledgers(lineage), key=lambda ledger: in_order(ledger[0]))
    billed = shares(lineage.head.settlements)
    ledgers: list[tuple[str, EpisodeKey, Phase, Sequence[LedgerLine]]] = [
        (key.id, key, key.phase, _as_settled(key.id, repriced(lines, prices), billed)) for key, lines in own
    ]
    billed = shares(read_settlements(lineage))
    for diagnosis in read_diagnoses(lineage):
        for key, lines in sorted(diagnosis.ledgers().items(), key=lambda ledger: in_order(ledger[0])):
            episode = diagnosis.episode(key)
            ledgers.append((episode, key, "diagnosis", _as_settled(episode, lines, billed)))
    return [
        {"episode": episode, "checkpoint": key.checkpoint, "phase": phase, "call": number}
        | {"account": account_of(line, phase), "sent_at": line.at}
        | {f"{bucket}_tokens": tokens for bucket, tokens in asdict(line.usage).items()}
        | {"usd": line.usd}
        | identity(lineage.head.experiment)
        | {"model": line.model, "role": line.role, "flex": line.flex}
        for episode, key, phase, lines in ledgers
        for number, line in enumerate(lines, 1)
    ]


def all_accounts(lineage: StoredLineage, prices: Pricing | None = None) -> Accounts:
    """Unfinished episodes included."""
    unfinished = lineage.unfinished()
    head = replace(lineage.head, checkpoints=priced_checkpoints(lineage, prices))
    return accounts_so_far(head, unfinished, lambda events: repriced(ledger_of(events), prices))


def costs_row(lineage: StoredLineage, prices: Pricing | None = None) -> Row:
    accounts = merge([all_accounts(lineage, prices), judges_accounts(lineage)])
    confirmed = {str(account): spend.usd for account, spend in accounts.items() if account != "unconfirmed"}
    totals = {"total": confirmed_usd(accounts), "unconfirmed": accounts["unconfirmed"].usd}
    return confirmed | totals | identity(lineage.head.experiment)


def events_of(follower: Follower, episode: str) -> list[Event]:
    if (events := follower.events_of(episode)) is None:
        name, under_way = follower.lineage.keys.name, ", ".join(key.id for key in follower.unfinished)
        hint = f"Under way: {under_way}" if under_way else f"`plasticity ledger {name}` lists its episodes."
        raise BadInput("UnknownEpisode", f"{name} has no {episode!r}. {hint}")
    return events


def transcript_rows(lineage: StoredLineage, episode: str) -> list[Row]:
    (follower := Follower(lineage)).refresh()
    events = events_of(follower, episode)
    calls = [
        turn_row(number, turn) | {"reasoning": turn.reply.reasoning, "printed_by": None}
        for number, turn in enumerate(transcript_of(events).turns, 1)
    ]
    printed: list[Row] = [
        {"call": None, "prompt": "", "text": text, "tool_calls": [], "reasoning": "", "printed_by": who}
        for who, text in printed_in(events)
        if text
    ]
    return [row | identity(lineage.head.experiment) for row in calls + printed]
