"""Shows a running lineage on standard error: a line for each finished checkpoint, and a live status."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal

import click

from plasticity.cli.output import dollars, plain
from plasticity.models.ledger import committed_usd
from plasticity.protocol.progress import DiagnosisProgress, Progress
from plasticity.store.summary import learning_costs

LOG_SECONDS = 30


def finished_lines(progress: Progress) -> dict[int, str]:
    lines = {}
    for checkpoint, cost in zip(progress.checkpoints, learning_costs(progress.checkpoints), strict=True):
        tallies = {split: checkpoint.splits.get(split) for split, games in progress.games.items() if games}
        scores = [
            f"{split} {t.score:5.1f}"
            for split, t in tallies.items()
            if t and t.games == progress.games[split]
        ]
        if len(scores) == len(tallies):
            parts = [f"checkpoint {checkpoint.index:2}", *scores, f"learning cost ${dollars(cost.usd)}"]
            lines[checkpoint.index] = "   ".join(parts)
    return lines


def diagnosis_line(name: str, progress: DiagnosisProgress) -> str:
    return (
        f"{name}: {progress.labelled}/{progress.games} games model-labelled, "
        f"{progress.unlabelled} unlabelled, ${dollars(committed_usd(progress.accounts))} spent on diagnosis"
    )


def status_line(name: str, progress: Progress) -> str:
    if progress.diagnosis:
        return diagnosis_line(name, progress.diagnosis)
    played = sum(tally.games for checkpoint in progress.checkpoints for tally in checkpoint.splits.values())
    planned = sum(progress.games.values()) * (progress.rounds + 1)
    spent = dollars(committed_usd(progress.accounts))
    line = f"{name}: {played}/{planned} games, {progress.running} running, ${spent} spent"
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
def watching(name: str) -> Iterator[_Display]:
    if sys.stderr.isatty():
        from rich.console import Console

        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        with console.status(f"{name}: starting", refresh_per_second=4) as status:
            console.show_cursor()  # A second Ctrl-C leaves no time to bring it back.
            yield _Display(name, console.print, status.update)
        return
    logged = time.monotonic()

    def log_status(line: str) -> None:
        nonlocal logged
        if time.monotonic() - logged >= LOG_SECONDS:
            logged = time.monotonic()
            click.echo(line, err=True)

    yield _Display(name, lambda line: click.echo(line, err=True), log_status)
