"""Episodes share the journal's writes, and none waits for ever for the others."""

import asyncio

import pytest

from plasticity.store import journal as journals
from plasticity.store.events import Caveat
from plasticity.store.folder import FolderStore
from plasticity.store.layout import Keys
from plasticity.store.patient_store import PatientStore
from plasticity.store.records import EpisodeKey


@pytest.fixture
async def journal(tmp_path):
    """Three episodes are open, and their first events have just been written."""
    store = PatientStore(FolderStore(str(tmp_path)))
    journal = journals.Journal(store, Keys("lineage"), lambda _: ("actor", "model"))
    await asyncio.gather(*(write(journal, number, "first") for number in range(3)))
    yield journal
    store.close()


async def write(journal, number, text):
    journal.note(EpisodeKey(0, "train", number), Caveat(text))
    await journal.flush()


def segments_with(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text in path.read_text()]


async def test_a_write_waits_for_company_and_goes_once_it_has_enough(journal, tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "PAUSE_SECONDS_PER_EPISODE", 3600)
    monkeypatch.setattr(journals, "LONGEST_PAUSE_SECONDS", 3600)
    early = asyncio.create_task(write(journal, 0, "early"))
    for _ in range(10):
        await asyncio.sleep(0)
    await write(journal, 1, "late")
    await early
    assert len(shared := segments_with(tmp_path, "early")) == 1
    assert segments_with(tmp_path, "late") == shared


async def test_a_write_that_gets_no_company_goes_alone(journal, tmp_path):
    await write(journal, 0, "alone")
    assert len(segments_with(tmp_path, "alone")) == 1
