import gzip
import hashlib
import json
import shutil
from pathlib import Path

import pytest

from tests.support.lab import Lab


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("sound")) as lab:
        lab.games(train=9, id=8)
        lab.run(rounds=1)
        return lab.store


@pytest.fixture
def folder(lab, sound):
    shutil.copytree(sound, lab.store)
    return Path(lab.store, "trial")


def problems(lab):
    return lab.command("verify", "trial", ends_with=1).stdout


def forge(folder, part, change):
    """Changes an episode's record and events together, and mends every hash, as a careful forger would."""
    head = json.loads((folder / "lineage.json").read_text())
    batches = [
        gzip.decompress((folder / f"records/{name}.jsonl.gz").read_bytes()) for name in head["batches"]
    ]
    head["recent"] = [json.loads(line) for batch in batches for line in batch.splitlines()] + head["recent"]
    head["batches"] = []
    # By key, since games end in any order and their openings differ in length.
    of_part = [record for record in head["recent"] if record["key"]["part"] == part]
    record = min(of_part, key=lambda record: (record["key"]["checkpoint"], record["key"]["number"]))
    (path,) = folder.glob(f"transcripts/*.{record['transcript'][:16]}.*")
    events = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    change(record, events, head)
    events[-1]["result"] = record["result"]
    lines = "".join(json.dumps(event) + "\n" for event in events).encode()
    digest = hashlib.sha256(lines).hexdigest()
    path.with_name(path.name.replace(record["transcript"][:16], digest[:16])).write_bytes(
        gzip.compress(lines)
    )
    record["transcript"] = digest
    (folder / "lineage.json").write_text(json.dumps(head))


def first(events, kind):
    return next(event for event in events if event["type"] == kind)


def change_a_listed_move(record, events, head):
    record["result"]["moves"][-1] = record["result"]["moves"][0]


def play_an_occupied_cell(record, events, head):
    first(events, "moved")["moves"][0] = record["result"]["moves"][10] = record["result"]["moves"][0]


def turn_the_result(record, events, head):
    record["result"]["score"] = 1 - record["result"]["score"]


def claim_a_reuse(record, events, head):
    record["result"]["reuse"]["reused"] += 1


def lower_a_ledger_line(record, events, head):
    record["ledger"][0]["usd"] = "0"


def lower_a_price_everywhere(record, events, head):
    record["ledger"][0]["usd"] = first(events, "replied")["usd"] = "0"


def weaken_the_opponent(record, events, head):
    record["result"]["setup"]["level"] = 1


def count_twice(record, events, head):
    head["recent"].append(record)


def raise_a_total(record, events, head):
    head["checkpoints"][1]["splits"]["id"]["points"] += 1


def show_a_held_out_game(record, events, head):
    record["result"]["evidence"]["checkpoint_000_id_000"] = "0" * 64


def test_a_sound_store_passes_even_when_repacked(lab, folder):
    audit = lab.read("verify")
    assert (audit["ok"], audit["games"], audit["reflections"], audit["inventories"]) == (True, 34, 1, 2)
    assert "34 games, 1 reflection, " in lab.command("verify", "trial").stdout
    forge(folder, "id", lambda *_: None)
    assert lab.read("verify") == audit


@pytest.mark.parametrize(
    ("part", "change", "problem"),
    [
        ("id", change_a_listed_move, "moves are not those that were played"),
        ("id", play_an_occupied_cell, "move 11 breaks the rules"),
        ("id", turn_the_result, "another result"),
        ("id", lower_a_ledger_line, "ledger differs"),
        ("id", lower_a_price_everywhere, "its tokens cost"),
        ("id", weaken_the_opponent, "not the game that the experiment calls for"),
        ("id", claim_a_reuse, "not what its execution evidence shows"),
        ("id", count_twice, "counted 2 times"),
        ("id", raise_a_total, "not what the records add up to"),
        ("reflection", show_a_held_out_game, "evidence"),
    ],
)
def test_a_forgery_with_mended_hashes_is_caught(lab, folder, part, change, problem):
    forge(folder, part, change)
    assert problem in problems(lab)


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("transcripts/*", b'"moved","moves":["', b'"moved","moves":["a'),
        ("records/*", b'"usd":"0', b'"usd":"1'),
    ],
)
def test_a_changed_move_or_ledger_line_is_caught(lab, folder, pattern, old, new):
    path = min(folder.glob(pattern))
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(old, new, 1)))
    assert f"{path.name} does not match its hash" in problems(lab)


def test_a_changed_inventory_byte_or_a_missing_object_is_caught(lab, folder):
    path = max(folder.glob("inventories/*"), key=lambda path: path.read_bytes().count(b"strength"))
    path.write_bytes(path.read_bytes().replace(b"Search strength: 1", b"Search strength: 2"))
    min(folder.glob("transcripts/*")).unlink()
    assert f"{path.name} does not match its hash" in problems(lab)
    assert "is missing" in problems(lab)


def test_a_newer_format_is_refused(lab, folder):
    (folder / "lineage.json").write_text('{"format": 99}')
    assert "newer Plasticity" in lab.command("results", "trial", ends_with=2).stderr
    assert "newer Plasticity" in lab.run(ends_with=2)
