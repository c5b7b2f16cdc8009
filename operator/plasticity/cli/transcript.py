"""`plasticity transcript` and `plasticity watch`."""

import textwrap
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from plasticity.cli.options import open_lineage, store_option
from plasticity.cli.output import plain, print_json

if TYPE_CHECKING:
    from plasticity.store.events import Event
    from plasticity.store.follower import Follower

POLL_SECONDS = 1
STOPPED = {
    "budget": (3, "is paused at its budget"),
    "suspended": (3, "is paused"),
    "stalled": (1, "has stalled"),
    "running": (1, "has no live runner"),
}


def _passages(events: Sequence["Event"]) -> Iterator[tuple[str, str]]:
    """Titles and texts. More events only ever add to them, unless the episode begins again."""
    from plasticity.store.events import Ended
    from plasticity.store.records import GameResult
    from plasticity.store.transcript import printed_in, transcript_of

    for number, turn in enumerate(transcript_of(events).turns, 1):
        yield f"call {number}: prompt", turn.prompt
        yield "reasoning", turn.reply.reasoning
        yield "reply", turn.reply.text
        for step in turn.steps:
            yield step.call.name, "\n".join(map(str, (step.call.arguments or {"": "?"}).values()))
            yield from (("played", " ".join(moved.moves)) for moved in step.moved)
            if not step.ran:
                break
            yield "output", step.ran.output.text
    yield from printed_in(events)
    if events and isinstance(last := events[-1], Ended):
        if isinstance(result := last.result, GameResult):
            score = f", score {result.score:g}" if result.graded else ""
            yield "result", f"{result.forfeit or result.ending}{score}"
        else:
            yield ("rejected", result.error) if result.error else ("result", "The inventory is accepted.")


def _print(passages: Sequence[tuple[str, str]]) -> None:
    for title, text in passages:
        if title == "played":
            click.secho(plain(f"── played {text}"), dim=True)
        elif text:
            click.secho(plain(f"── {title}"), bold=True)
            click.echo(textwrap.indent(plain(text.rstrip()), "   "))


def _follow(store: str, name: str) -> "Follower":
    from plasticity.store.follower import Follower

    follower = Follower(open_lineage(store, name))
    follower.refresh()
    return follower


@click.command()
@click.argument("name")
@click.argument("episode")
@store_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "atif"], case_sensitive=False),
    default="text",
    help="By default text. Harbor's tools read atif.",
)
def transcript(name: str, episode: str, store: str, form: str) -> None:
    """What was said and run in one game or reflection, such as checkpoint_000_train_000."""
    from plasticity.results.atif import trajectory
    from plasticity.results.tables import events_of, transcript_rows

    if form == "atif":
        print_json(trajectory(open_lineage(store, name), episode))
    elif form == "json":
        print_json(transcript_rows(open_lineage(store, name), episode))
    else:
        _print(list(_passages(events_of(_follow(store, name), episode))))


@click.command()
@click.argument("name")
@click.argument("game", required=False)
@store_option
def watch(name: str, game: str | None, store: str) -> None:
    """Follow a lineage's progress, or the live transcript of one GAME or reflection, until it ends.

    Exits as `run` would. Ctrl-C ends the watching alone.
    """
    follower = _follow(store, name)
    for _ in _watch_episode(follower, game) if game else _watch_lineage(follower):
        state = follower.lineage.head.state
        if state != "running" or follower.abandoned():
            code, words = STOPPED.get(state, (0, "is complete"))
            click.echo(f"{name} {words}.", err=True)
            raise SystemExit(code)
        time.sleep(POLL_SECONDS)
        follower.refresh()


def _watch_lineage(follower: "Follower") -> Iterator[None]:
    from plasticity.cli.live_status import watching
    from plasticity.protocol.progress import progress_of
    from plasticity.store.bookings import accounts_so_far

    if follower.unfinished:
        click.echo(f"Under way: {', '.join(sorted(key.id for key in follower.unfinished))}", err=True)
    with watching([name := follower.lineage.keys.name]) as watchers:
        while True:
            head, unfinished = follower.lineage.head, follower.unfinished
            watchers[name](progress_of(head, accounts_so_far(head, unfinished), len(unfinished)), None)
            yield


def _watch_episode(follower: "Follower", episode: str) -> Iterator[None]:
    from plasticity.results.tables import events_of
    from plasticity.store.events import Ended

    shown: list[tuple[str, str]] = []
    while True:
        events = events_of(follower, episode)
        passages = list(_passages(events))
        if passages[:1] != shown[:1] or len(passages) < len(shown):
            shown = []
        _print(passages[len(shown) :])
        shown = passages
        if isinstance(events[-1], Ended):
            return
        yield
