"""Shows a running lineage on standard error: a line for each finished checkpoint, and a live status."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import partial

import click

from plasticity.cli.output import dollars, plain
from plasticity.models.ledger import committed_usd
from plasticity.protocol.progress import DiagnosisProgress, Progress
from plasticity.store.summary import CheckpointSummary, learning_costs

LOG_SECONDS = 30
STATUS_LINES = 8


def _forfeits(checkpoints: Sequence[CheckpointSummary]) -> list[str]:
    """Their share of the finished games, if there are any. One in a thousand is not shown as none."""
    tallies = [tally for checkpoint in checkpoints for tally in checkpoint.splits.values()]
    forfeits = sum(sum(tally.forfeits.values()) for tally in tallies)
    said = [f"{100 * forfeits / sum(tally.games for tally in tallies):.3g}% forfeited"] if forfeits else []
    ungraded = sum(tally.ungraded for tally in tallies)
    return said + ([f"{ungraded} without a reward"] if ungraded else [])


def finished_lines(progress: Progress) -> dict[int, str]:
    lines = {}
    for checkpoint, cost in zip(progress.checkpoints, learning_costs(progress.checkpoints), strict=True):
        tallies = {split: checkpoint.splits.get(split) for split, games in progress.games.items() if games}
        scores = [
            f"{split} {t.score:5.1f}" if t.games else f"{split}     -"
            for split, t in tallies.items()
            if t and progress.is_finished(checkpoint, split)
        ]
        if len(scores) == len(tallies):
            parts = [f"checkpoint {checkpoint.index:2}", *scores, f"learning cost ${dollars(cost.usd)}"]
            lines[checkpoint.index] = "   ".join([*parts, *_forfeits([checkpoint])])
    return lines


def diagnosis_line(name: str, progress: DiagnosisProgress) -> str:
    return (
        f"{name}: {progress.labelled}/{progress.games} games model-labelled, "
        f"{progress.unlabelled} unlabelled, ${dollars(committed_usd(progress.accounts))} spent on diagnosis"
    )


def status_line(name: str, progress: Progress) -> str:
    if progress.diagnosis:
        return diagnosis_line(name, progress.diagnosis)
    spent = dollars(committed_usd(progress.accounts))
    games = ", ".join([f"{progress.played}/{progress.all_planned} games", *_forfeits(progress.checkpoints)])
    line = f"{name}: {games}, {progress.running} running, ${spent} spent"
    return line if progress.forecast_usd is None else f"{line} of about ${dollars(progress.forecast_usd)}"


class _Display:
    def __init__(self, name: str, say: Callable[[str], None], show_status: Callable[[str], None]) -> None:
        self._name, self._say, self._show_status = name, say, show_status
        self._finished: set[int] = set()
        self._discarded = Decimal(0)
        self._said: dict[str, float] = {}

    def __call__(self, progress: Progress | None, notice: str | None) -> None:
        with suppress(OSError):
            if progress:
                if (discarded := progress.accounts["discarded"].usd) > self._discarded:
                    self._discarded = discarded
                    self._say(f"${dollars(discarded)} is booked as discarded: work that could not be used.")
                for index, line in finished_lines(progress).items():
                    if index not in self._finished:
                        self._finished.add(index)
                        self._say(line)
        self.show(status_line(self._name, progress) if progress else None, notice)

    def show(self, status: str | None, notice: str | None) -> None:
        with suppress(OSError):  # A closed terminal must not end a run that has calls in flight.
            if notice and time.monotonic() - self._said.get(notice[:20], -LOG_SECONDS) >= LOG_SECONDS:
                self._said[notice[:20]] = time.monotonic()
                self._say(plain(notice))
            if status:
                self._show_status(status)


@contextmanager
def watching(names: Sequence[str]) -> Iterator[dict[str, _Display]]:
    """The status has a line for each of the lineages that were heard from last."""
    statuses: dict[str, str] = {}
    with _terminal(", ".join(names[:3])) as (say, show_status):

        def say_of(name: str, line: str) -> None:
            say(f"{name}: {line}" if len(names) > 1 else line)

        def show_of(name: str, line: str) -> None:
            statuses.pop(name, None)
            statuses[name] = line
            show_status("\n".join(sorted(list(statuses.values())[-STATUS_LINES:])))

        yield {name: _Display(name, partial(say_of, name), partial(show_of, name)) for name in names}


@contextmanager
def _terminal(name: str) -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """How to say a line, and how to show the status."""
    if sys.stderr.isatty():
        from rich.console import Console

        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        with console.status(f"{name}: starting", refresh_per_second=4) as status:
            console.show_cursor()  # A second Ctrl-C leaves no time to bring it back.
            yield console.print, status.update
        return
    logged = time.monotonic()

    def log_status(line: str) -> None:
        nonlocal logged
        if time.monotonic() - logged >= LOG_SECONDS:
            logged = time.monotonic()
            click.echo(line, err=True)

    yield partial(click.echo, err=True), log_status
