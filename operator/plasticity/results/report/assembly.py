"""Reads lineages into a study. Each transcript is read once, and only its packed form is kept."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from plasticity.errors import BadInput
from plasticity.games.interface import Display
from plasticity.results import label_tables
from plasticity.results.description import departures
from plasticity.results.fits import FitOptions, combined, fit_lineage, pooled
from plasticity.results.report import inventories, rows
from plasticity.results.report.ablations import artifact_rows
from plasticity.results.report.contrasts import contrast_row, place_row, studies_among
from plasticity.results.report.detail import Detail, share_out
from plasticity.results.report.differences import difference_rows
from plasticity.results.report.evidence import Evidence, evidence_in, inherited_evidence
from plasticity.results.report.games import PackedGame, display_of, pack_episode
from plasticity.results.report.labels import pack_decisions, reviewed_marks
from plasticity.results.report.listing import episode_rows, lineage_entry
from plasticity.results.tables import Row, costs_row, game_rows, identity, in_order, result_rows
from plasticity.results.together import Priced, Together
from plasticity.run.price_lists import billed_prices
from plasticity.store.diagnoses.stored import chosen_diagnosis, read_diagnoses
from plasticity.store.objects import READERS
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeRecord
from plasticity_analysis import Contrast
from plasticity_analysis.report import Study, pack

DIFF_CHARACTERS = 16_000_000
"""For all checkpoints together, before compression."""


@dataclass
class _Parts:
    tables: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    owned: dict[tuple[str, str], list[Row]] = field(default_factory=lambda: defaultdict(list))
    packs: dict[str, str] = field(default_factory=dict)
    exports: dict[str, str] = field(default_factory=dict)
    reflections: list[Row] = field(default_factory=list)

    def add(self, table: str, lineage: StoredLineage, new: Sequence[Row]) -> None:
        owner = identity(lineage.head.experiment)
        self.tables[table] += (whole := [owner | row for row in new])
        self.own(table, lineage).extend(whole)

    def own(self, table: str, lineage: StoredLineage) -> list[Row]:
        return self.owned[table, lineage.keys.name]


def gather(
    together: Together,
    full: Sequence[str] = (),
    judges: Sequence[str] = (),
    studies: Sequence[str] = (),
    *,
    for_files: bool = True,
    meanwhile: Callable[[Study], object] | None = None,
) -> tuple[Study, dict[str, str]]:
    """The study, and the text of each file of exported games by its name.

    `studies` names those Study resources whose lineages are all among these. Unless it is `for_files`, no
    transcript is read, so no command is counted, and an interval that only a CSV file would have is left out.
    `meanwhile` is shown the study before any curve is fitted, which takes most of the time.
    """
    parts, lineages = _Parts(), [priced.lineage for priced in together.lineages]
    for priced in together.lineages:
        _add_summaries(parts, priced, studies)
        _add_labels(parts, priced.lineage, judges)
    found = {each.keys.name: display_of(each) for each in lineages}
    displays = {name: display for name, (display, _) in found.items()}
    missing = [caution for _, caution in found.values() if caution]
    replayable = [
        game
        for each in lineages
        if displays[each.keys.name].needs_screens
        for game in parts.own("games", each)
    ]
    details = share_out([*parts.tables["games"], *parts.reflections], replayable, full)
    diff_room = DIFF_CHARACTERS // sum(len(each.head.checkpoints) for each in lineages)
    by_name = {each.keys.name: each for each in lineages}
    for lineage in lineages:
        tools = _add_inventories(parts, lineage, diff_room, inherited_evidence(lineage, by_name))
        if for_files:
            _add_episodes(parts, lineage, displays[lineage.keys.name], details, tools)
        _add_play(parts, lineage)
    games = {each.keys.name: parts.own("games", each) for each in lineages}
    parts.tables["artifacts"] = list(artifact_rows(lineages, games))
    scripts = {
        each.head.experiment.task: script for each in lineages if (script := displays[each.keys.name].script)
    }
    contrasts, uncompared = _add_verdicts(parts, together, studies)
    parts.tables["differences"] = difference_rows(lineages, parts.tables["results"], parts.tables["games"])
    judged = [row for row in parts.tables["prices"] if row["role"] == "judge"]
    lists = dict.fromkeys(f"The judge {row['model']}, as billed: {row['source']}." for row in judged)
    pricing, cautions = " ".join([f"Price list: {together.price_lists}.", *lists]), [*missing, *uncompared]
    study = Study(dict(parts.tables), parts.packs, scripts, pricing, cautions, contrasts=contrasts)
    if meanwhile:
        meanwhile(study)
    return _with_fits(study, together, for_files), parts.exports


def _add_verdicts(
    parts: _Parts, together: Together, studies: Sequence[str]
) -> tuple[dict[str, list[Contrast]], list[str]]:
    """Returns the contrasts of each Study that learns, and a caution for each that has no verdict to give."""
    contrasts, cautions = {}, []
    controls = {row["control"] for row in parts.tables["artifacts"]}
    for study in studies_among(together, studies):
        try:
            if study.learns:
                contrasts[study.name] = study.contrasts()
                parts.tables["contrasts"] += [
                    contrast_row(study.name, each) for each in contrasts[study.name]
                ]
            elif len(study.models()) > 1 and controls.isdisjoint(
                each.name for each in study.together.lineages
            ):
                parts.tables["scores"] += study.score_rows()
        except BadInput as problem:
            cautions.append(f"{study.name} has no verdict: {problem}")
    return contrasts, cautions


def _with_fits(study: Study, together: Together, for_files: bool) -> Study:
    own = []
    for each, row in zip(together.lineages, study.lineages, strict=True):
        # The page shows the resamples by tokens only as a band, and an arm's replicates have none.
        by_tokens = FitOptions(unit="tokens")
        if row["arm"] and not for_files:
            by_tokens = by_tokens._replace(resamples=0)
        own += [fit_lineage(each, FitOptions()), fit_lineage(each, by_tokens)]
    in_usd = [each for each in own if each.curve.unit == "usd"]
    across = []
    for group in together.combinable():
        with suppress(BadInput):  # Such as curves of different splits, which nobody asked to combine.
            across.append(combined(group, in_usd, FitOptions()))
    tables = {"fits": [each.row for each in own + across], "replicates": pooled(together, in_usd)}
    return replace(
        study,
        tables={**study.tables, **tables},
        fits={(each.curve.lineage, each.curve.unit): each.fit for each in own if each.fit},
        combined_fits=[each.fit for each in across if each.fit],
    )


def _add_summaries(parts: _Parts, priced: Priced, studies: Sequence[str]) -> None:
    lineage, prices = priced.lineage, priced.prices
    # First, because it renews the head of a running lineage, which all the rest must share.
    parts.add("costs", lineage, [costs_row(lineage, prices)])
    experiment, records = lineage.head.experiment, list(lineage.records())
    games = game_rows(lineage, prices, records)
    parts.add("lineages", lineage, [rows.lineage_row(lineage) | place_row(priced, studies)])
    parts.add("results", lineage, result_rows(lineage, prices))
    parts.add("games", lineage, [game | {"moves": len(game["moves"])} for game in games])
    parts.add("forfeits", lineage, rows.forfeit_rows(games))
    reflections = [record for record in records if record.key.part == "reflection"]
    parts.reflections += [{"lineage": experiment.name, "id": record.key.id} for record in reflections]
    parts.add("rejections", lineage, rows.rejection_rows(lineage, reflections, prices))
    for role, own in (prices or billed_prices(experiment)).lists.items():
        listed = rows.price_rows(own, priced.source, "agent" if role == "actor" else role)
        named = {"model": experiment.terms(role).model} if experiment.reflector else {}
        parts.add("prices", lineage, [row | named for row in listed])
    for judge in (each.judge for each in read_diagnoses(lineage)):
        listed = rows.price_rows(judge.prices, judge.prices.source, "judge")
        parts.add("prices", lineage, [row | {"model": judge.model["name"]} for row in listed])
    parts.add("departures", lineage, [{"departure": text} for text in departures(lineage.head)])


def _add_labels(parts: _Parts, lineage: StoredLineage, judges: Sequence[str]) -> None:
    name, diagnosis = lineage.keys.name, chosen_diagnosis(lineage, judges)
    if diagnosis:
        parts.add("labels", lineage, label_tables.game_rows(lineage, diagnosis))
        parts.packs[f"decisions:{name}"] = pack_decisions(lineage, diagnosis)


def _add_inventories(parts: _Parts, lineage: StoredLineage, room: int, inherited: Evidence) -> list[set[str]]:
    """Returns the names of each checkpoint's tools."""
    before, tools = None, []
    for checkpoint in lineage.head.checkpoints:
        files = lineage.inventory(checkpoint.inventory)
        evidence = evidence_in(files, lineage.keys.name, checkpoint.index, inherited)
        changes = inventories.changes(before or files, files, room, evidence)
        parts.packs[f"changes:{lineage.keys.name}/{checkpoint.index}"] = pack(changes)
        row = {"checkpoint": checkpoint.index, "changed_files": changes["changed"]}
        parts.add("library", lineage, [row | inventories.library_row(files)])
        tools.append(inventories.tool_names(files))
        before = files
    return tools


def _add_episodes(
    parts: _Parts,
    lineage: StoredLineage,
    display: Display,
    details: dict[str, Detail],
    tools: Sequence[set[str]],
) -> None:
    name, head, reviewed = lineage.keys.name, lineage.head, reviewed_marks(lineage)
    records = sorted(lineage.records(), key=lambda record: in_order(record.key))
    games, exports = {game["id"]: game for game in parts.own("games", lineage)}, []
    parts.packs[f"lineage:{name}"] = pack(lineage_entry(head, {}))
    for checkpoint, own in groupby(records, lambda record: record.key.checkpoint):
        parts.packs[f"episodes:{name}/{checkpoint}"] = pack(episode_rows(head, own, {}))

    def packed(record: EpisodeRecord) -> PackedGame:
        key = record.key
        events, detail = lineage.events(key, record.transcript), details[f"{name}/{key.id}"]
        return pack_episode(head, key, events, display, detail, reviewed, tools[key.checkpoint])

    with ThreadPoolExecutor(READERS) as pool:
        for record, done in zip(records, pool.map(packed, records), strict=True):
            games.get(record.key.id, {}).update(done.counts)
            parts.packs[f"game:{name}/{record.key.id}"] = done.data
            exports.append(done.export)
    if display.export_suffix and games:
        parts.exports[f"{name}.{display.export_suffix}"] = "".join(exports)


def _add_play(parts: _Parts, lineage: StoredLineage) -> None:
    experiment = lineage.head.experiment
    split, from_shell = experiment.main_split, experiment.limits.active_seconds is not None
    scores = {
        row["checkpoint"]: row["score"] for row in parts.own("results", lineage) if row["split"] == split
    }
    games = [game for game in parts.own("games", lineage) if game["split"] == split]
    for row in parts.own("library", lineage):
        played = [game for game in games if game["checkpoint"] == row["checkpoint"]]
        row |= rows.play_row(played, scores.get(row["checkpoint"]), from_shell)
