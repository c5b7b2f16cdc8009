"""Whichever segments are lost, no call leaves the ledger, and an episode keeps only what it really had."""

import random
from contextlib import closing
from decimal import Decimal

import pytest

from plasticity.models.interface import Reply, Usage
from plasticity.store.bookings import is_in_flight, ledger_of
from plasticity.store.events import CallLost, CallSent, Moved, Replied
from plasticity.store.interface import Conflict, Stored
from plasticity.store.journal import Journal
from plasticity.store.layout import Keys
from plasticity.store.patient_store import PatientStore
from plasticity.store.records import EpisodeKey
from plasticity.store.salvage import salvage
from plasticity.store.stored_journal import StoredJournal

KEYS = Keys("trial")
EPISODES = [EpisodeKey(0, "train", number) for number in range(4)]


class Memory(dict):
    def get(self, key):
        return Stored(self[key], str(hash(self[key]))) if key in self else None

    def put(self, key, data, *, expected):
        if expected != (self.get(key).version if key in self else None):
            raise Conflict(key)
        self[key] = data
        return self.get(key).version

    def keys(self, prefix, after=""):
        return sorted(key for key in self if key.startswith(prefix) and key > after)


async def written(dice, unindexed):
    """The store, and each episode's events. The index does not know of the last `unindexed` segments."""
    with closing(PatientStore(store := Memory())) as patient:
        journal = Journal(patient, KEYS, lambda _: ("actor", "m"))
        for step in range(20):
            for key in dice.sample(EPISODES, dice.randint(1, 2)):
                if not is_in_flight(journal.unfinished.get(key, [])):
                    journal.note(key, Moved([str(step)]))
                    journal.note(key, CallSent(step, Decimal(100 + step)))
                elif dice.random() < 0.3:
                    journal.note(key, CallLost("cut", maybe_billed=dice.random() < 0.5))
                else:
                    journal.note(key, Replied("", Reply("m", Usage(output=step)), Decimal(step)))
            await journal.flush()
            if step == 19 - unindexed:
                await journal._clear_before(0)
    return store, journal.unfinished


def standing(events):
    return [e for e in events if isinstance(e, Moved) or (isinstance(e, Replied) and not e.set_aside)]


def money(events):
    return [(line.usd, line.usage, line.booking == "unconfirmed") for line in ledger_of(events)]


@pytest.mark.parametrize("unindexed", [0, 5, 20])
async def test_salvage(unindexed):
    for seed in range(60):
        store, true = await written(dice := random.Random(seed), unindexed)
        lost = dice.sample(range(20), dice.randint(1, 6)) if not unindexed else [dice.randrange(19)]
        for number in lost:
            del store[KEYS.segment(number)]
        journal = StoredJournal.read(store, KEYS, lambda: 0)
        saved = salvage(journal, lambda *_: True)

        assert list(journal.holes) == sorted(lost)
        assert saved.exact == (max(lost) < 20 - unindexed)
        for key, events in true.items():
            kept = saved.episodes.get(key, [])
            assert standing(kept) == standing(events)[: len(standing(kept))], seed
            assert key in saved.cut or kept == events or not saved.exact, seed
            if saved.exact:
                assert money(kept) == money(events), seed
            else:  # One segment never holds both ends of a call, so each reply is still paid for.
                replies = sum(event.usd for event in events if isinstance(event, Replied))
                assert sum(line.usd for line in ledger_of(kept)) >= replies, seed
