"""The view's pages, and the data that their widgets ask for. Each method may be called from any thread."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from plasticity.errors import BadInput, Stalled
from plasticity.games.interface import Display
from plasticity.results.report.episodes import Episodes
from plasticity.results.report.games import display_of
from plasticity.store.interface import Store, StoreUnavailable
from plasticity.store.reader import StoredLineage, unknown_lineage
from plasticity.store.studies import belongs
from plasticity.web.cards import Cards, chart
from plasticity.web.reports import Reports
from plasticity.web.roster import Roster, Standing
from plasticity_analysis.report.blocks import GAMES, Section
from plasticity_analysis.report.layout import Page

FOLLOWED_LINEAGES = 8


class Served(NamedTuple):
    body: bytes
    policy: str


class Site:
    def __init__(self, store: Store, prices: str | None, judges: Sequence[str]) -> None:
        self._store, self._roster = store, Roster(store)
        self._cards, self._reports = Cards(prices), Reports(prices, judges)
        self._episodes = lru_cache(FOLLOWED_LINEAGES)(lambda name: Episodes(StoredLineage.open(store, name)))
        self._displays: dict[str, tuple[Display, str | None]] = {}
        self._listing = threading.Lock()

    def prepare(self) -> None:
        """Reads for the first page while the user is still opening its address."""
        with suppress(Stalled, StoreUnavailable):  # The page will say so.
            self.overview()

    def overview(self) -> Served:
        with self._listing:  # One that waits finds it all read.
            return self._overview()

    def _overview(self) -> Served:
        standings, unread = self._roster.read()
        studies = dict.fromkeys(each.place.name for each in standings if each.place)
        cards = [
            self._cards.of(name, [each for each in standings if each.is_in(name)], unread) for name in studies
        ]
        alone, problems = [each for each in standings if not each.place], unread.values()
        return self._served("overview", self._store.location, cards=cards, standings=alone, problems=problems)

    def progress(self, name: str) -> Served:
        own, unread = self._named(name)
        tasks = {each.lineage.head.experiment.task: each.lineage for each in own}
        self._displays |= {task: display_of(tasks[task]) for task in tasks.keys() - self._displays}
        displays = {task: self._displays[task] for task in tasks}
        painters = {task: display.script for task, (display, _) in displays.items() if display.script}
        context = {
            "cards": [self._cards.of(name, own, unread)],
            "standings": own if own[0].name != name else [],
            "names": [each.name for each in own],
            "problems": [*unread.values(), *(caution for _, caution in displays.values() if caution)],
        }
        return self._served("progress", name, [GAMES], painters, **context)

    def report(self, name: str) -> Served:
        own, unread = self._named(name)
        for problem in unread.values():
            raise problem
        if (drawn := self._reports.of(name, own)) is None:
            return self._served("waiting", name, cards=[self._cards.of(name, own, unread)])
        return self._served("report", name, drawn.sections, drawn.study.scripts, **drawn.context)

    def pack(self, page: str, name: str, *, brief: bool) -> str | None:
        """By the names that the report's file has. None if there is no such thing."""
        kind, _, path = name.partition(":")
        lineage, _, part = path.partition("/")
        if kind not in ("lineage", "episodes", "game"):
            return self._reports.packs(page).get(name)
        try:
            episodes = self._episodes(lineage)
        except BadInput:
            return None
        if kind == "episodes":
            return episodes.at(int(part)) if part.isdecimal() and len(part) < 9 else None
        return episodes.one(part, brief=brief) if kind == "game" else episodes.lineage()

    def _named(self, name: str) -> tuple[list[Standing], dict[str, Stalled]]:
        """The lineage of that name, or else that Study's, with those of them that cannot be read."""
        standings, unread = self._roster.read(name)
        if alone := [each for each in standings if each.name == name]:
            return alone, {}
        if name in unread or not (members := [each for each in standings if each.is_in(name)]):
            raise unread.get(name) or unknown_lineage(self._store, name)
        return members, {other: problem for other, problem in unread.items() if belongs(other, problem, name)}

    def _served(
        self,
        kind: str,
        name: str,
        sections: Sequence[Section] = (),
        painters: Mapping[str, str] = {},
        /,
        **context: object,
    ) -> Served:
        page = Page(sections, painters, __package__)
        pieces = page.pieces(**context | {"title": name, "packs": {}}, kind=kind, chart=chart)
        return Served("".join(pieces).encode(errors="replace"), page.policy)
