"""`plasticity delete`, on a folder and on S3."""

import asyncio
import json
import os
import pty
import subprocess
import sys
from itertools import count

import pytest
from msgspec import json as msgspec_json

from plasticity.errors import BadInput, Stalled
from plasticity.inventory import contents
from plasticity.store import erasure
from plasticity.store.folder import FolderStore
from plasticity.store.lease import this_process
from plasticity.store.locations import open_store
from plasticity.store.records import Origin
from plasticity.store.studies import lineages_named
from tests.support.lab import Lab
from tests.support.made_up import MadeUpGame, Said, inventory_of, record_lineage


def record(lab, name, parent=None, study=None):
    async def play(key, setup):
        return MadeUpGame([Said([])])

    files = inventory_of({"notes.md": "Look."})
    place = {"name": study, "arm": "a", "arms": ["a"], "environment": "hex", "environments": 1}
    more = study and {"study": place | {"replicate": int(name[-1]), "replicates": {"min": 2, "max": 2}}}
    start = parent and (Origin(contents.digest(files), parent, 0, [], None), files)
    asyncio.run(record_lineage(lab.store, name, "hex", {"train": 1}, play, more=more, start=start))


def objects(lab):
    store = open_store(lab.store)
    return {key: store.get(key).data for name in store.folders() for key in store.keys(f"{name}/")}


def refused(lab, *names, code=2):
    before = objects(lab)
    said = lab.command("delete", *names, ends_with=code).stderr
    assert objects(lab) == before
    return " ".join(said.split())


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.mark.parametrize("where", ["folder", "s3"])
def test_it_deletes_all_that_a_real_run_wrote_and_nothing_else(lab, server, where, monkeypatch):
    if where == "s3":
        lab.store, lab.environment = server.location(), server.environment
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
    record(lab, "trial-2")
    open_store(lab.store).put("trial/my-notes.txt", b"Mine.", expected=None)
    others = objects(lab)
    lab.run(rounds=1)
    open_store(lab.store).put("trial/diagnosis/judges/x.json.gz", b"", expected=None)

    assert "stay: trial/my-notes.txt" in lab.command("delete", "trial", "--yes").stderr
    assert objects(lab) == others
    assert "has no lineage" in refused(lab, "trial", "--yes")


def test_it_asks_on_a_terminal_and_refuses_without_one(lab):
    record(lab, "one")
    assert "pass --yes" in refused(lab, "one")
    for answer, code in ("", 1), ("y", 0):
        assert objects(lab)
        keys, terminal = pty.openpty()
        os.write(keys, f"{answer}\n".encode())
        command = [sys.executable, "-c", "from plasticity.cli.main import main; main()", "delete", "one"]
        done = subprocess.run([*command, "--store", lab.store], stdin=terminal, capture_output=True)
        os.close(keys), os.close(terminal)
        assert done.returncode == code and b"Delete 1 lineage from" in done.stderr
    assert not objects(lab)


@pytest.mark.parametrize("holder", ["s-a-2", "s-a-2/diagnosis", "_studies/s"])
def test_one_that_is_at_work_saves_them_all(lab, holder):
    record(lab, "s-a-1", study="s"), record(lab, "s-a-2", study="s")
    store, key = open_store(lab.store), f"{holder}/lease.json"
    agreed, lease = erasure.deletable(store, ["s"]), store.get(key)
    store.put(key, msgspec_json.encode(this_process()), expected=lease and lease.version)

    assert f"is running (process {os.getpid()}" in refused(lab, "s", "--yes", code=1)
    with pytest.raises(Stalled, match="Another runner"):  # It began while the user was being asked.
        asyncio.run(erasure.erase(store, ["s"], agreed))
    assert len(lineages_named(store, "s")) == 2


def test_it_deletes_only_what_the_user_was_shown(lab):
    record(lab, "one-1")
    agreed = erasure.deletable(store := open_store(lab.store), ["one-*"])
    record(lab, "one-2")
    with pytest.raises(Stalled, match="nothing was deleted"):
        asyncio.run(erasure.erase(store, ["one-*"], agreed))


def test_a_parent_goes_only_with_its_forks_and_a_member_only_with_its_study(lab):
    record(lab, "s-a-1", study="s"), record(lab, "s-a-2", study="s")
    record(lab, "s-a-3"), record(lab, "fork", parent="s-a-1")
    assert "part of the Study s" in refused(lab, "s-a-2", "--yes")
    assert "fork starts from s-a-1" in refused(lab, "s", "--yes")
    lab.command("delete", "s", "fork", "--yes")
    assert open_store(lab.store).folders() == ["s-a-3"]


def test_a_torn_lineage_is_listed_and_goes_only_by_its_own_name(lab):
    record(lab, "s-a-1", study="s"), record(lab, "s-a-2", study="s"), record(lab, "lost")
    (lab.folder / "store/s-a-2/lineage.json").write_text('{"format": 2, "wri')
    (lab.folder / "store/lost/lineage.json").unlink()

    rows = json.loads(lab.command("list", "--format", "json").stdout)
    assert [row["state"] for row in rows] == ["unreadable", "complete", "unreadable"]
    assert "plasticity repair s-a-2" in " ".join(lab.command("list").stderr.split())
    assert "s-a-2/lineage.json cannot be read" in lab.command("costs", "s-*", ends_with=1).stderr
    assert "name it too" in refused(lab, "s", "--yes")
    for part in "s-a-1", "s-a-2":
        assert "part of the Study s" in refused(lab, part, "--yes")
    lab.command("delete", "s", "s-a-2", "lost", "--yes")
    assert not objects(lab)


class Killed(BaseException):
    pass


class Dying(FolderStore):
    def __init__(self, location, writes):
        super().__init__(location)
        self.writes = writes

    def put(self, *arguments, **options):
        self._write()
        return super().put(*arguments, **options)

    def delete(self, keys):
        for key in list(keys):
            self._write()
            super().delete([key])

    def _write(self):
        self.writes -= 1
        if self.writes < 0:
            raise Killed


def test_a_kill_at_any_write_leaves_it_whole_or_unreadable_and_it_can_be_finished(lab):
    record(lab, "s-a-1", study="s")
    whole = {key: data for key, data in objects(lab).items() if "lease" not in key}
    for writes in count():
        lab.store = str(lab.folder / f"copy-{writes}")
        for key, data in whole.items():
            open_store(lab.store).put(key, data, expected=None)
        dying = Dying(lab.store, writes)
        try:
            asyncio.run(erasure.erase(dying, ["s"], erasure.deletable(dying, ["s"])))
            break
        except Killed:  # This process lives on, so its leases would too.
            open_store(lab.store).delete(key for key in objects(lab) if "lease" in key)
        if objects(lab) != whole:
            with pytest.raises(BadInput, match="half deleted"):
                lineages_named(dying, "s")
            with pytest.raises(BadInput, match="half deleted"):
                record(lab, "s-a-1", study="s")
            assert "half deleted" in lab.command("repair", "s-a-1", ends_with=2).stderr
        lab.command("delete", "s", "--yes")
        assert not objects(lab)
    assert writes > len(whole)
