"""One made-up store with all that no baseline shows, and the real command serving it."""

import asyncio
import re
from contextlib import contextmanager
from decimal import Decimal
from typing import get_args

import pytest

from plasticity.store.events import CallLost, CallSent, Exited, Graded
from plasticity.store.records import Forfeit
from tests.report.lineages import AWKWARD, HOSTILE
from tests.support.browser import window
from tests.support.lab import Lab, wait_until
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, record_lineage

FORFEITS = get_args(Forfeit)
CALLS = 150


async def _play(key, setup):
    """Checkpoint 0 has a forfeit of each kind. Held-out game 0 is lost there, and later won."""
    if key.part == "train":
        forfeit = None if key.checkpoint else FORFEITS[key.number]
        return MadeUpGame([Said(["e4"])], 0 if forfeit else 0.5, forfeit, [])
    if key.number:
        lost = [CallSent(0, Decimal(1)), CallLost("overloaded", False)] * 2
        return MadeUpGame(
            [Said([])], None, events=[*lost, Exited("Traceback"), Graded(None, f"no reward: {HOSTILE}")]
        )
    if key.checkpoint:
        return MadeUpGame([Said([*AWKWARD[0][:2], "Nc3"], HOSTILE, HOSTILE, HOSTILE, reasoning=HOSTILE)], 1)
    calls = [
        Said(AWKWARD[0][at // 10 :][: at % 10 == 9], reasoning=f"Thought {at + 1}.") for at in range(CALLS)
    ]
    return MadeUpGame(calls)


@contextmanager
def viewing(lab):
    """The address that `plasticity view` prints. Ctrl-C must end it in good order."""
    view = lab.launch("view")
    wait_until(lambda: "Ctrl-C" in view.output or not view.process.is_alive())
    yield re.match(r"http://127\.0\.0\.1:\d+/[\w-]{32}/(?=\n)", view.output)[0]
    view.signal(2)
    view.ends_with(0)


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("served")) as lab:
        games, files = {"train": len(FORFEITS), "id": 2}, inventory_of({"e.py": "depth = 2\n"})
        more = {"rounds": 1, "model": priced_model("<b>model</b>")}
        asyncio.run(
            record_lineage(lab.store, "odd", "chess-hard", games, _play, lambda _: [HOSTILE, files], **more)
        )
        with viewing(lab) as lab.address:
            yield lab


@pytest.fixture(scope="module")
def browser(served):
    with window() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A test fails if its page logs an error."""
    with browser.new_page() as page:
        page.set_default_timeout(120_000)
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page
    assert complaints == []
