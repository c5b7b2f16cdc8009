"""Sets in a folder store."""

import json
import shutil

import pytest

from plasticity.errors import BadInput, Damaged
from plasticity.files import File
from plasticity.protocol.presets import preset_in
from plasticity.store.folder import FolderStore
from plasticity.store.sets import Form, put_set, unpack_set
from tests.tasks.task_folders import use_tasks, write_task

PROBLEMS = Form("problems", "file", "sums")
SUMS = {"sums": File(b"problem,answer\n1+1?,2\n")}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    put_set(store := FolderStore(str(tmp_path / "store")), "sums", PROBLEMS, [SUMS])
    return store


def test_a_set_may_be_pushed_again_but_never_changes(store):
    put_set(store, "sums", PROBLEMS, [SUMS])
    keys = store.keys("_sets/")
    with pytest.raises(BadInput, match="new name"):
        put_set(store, "sums", PROBLEMS, [{"sums": File(b"problem,answer\n1+1?,3\n")}])
    assert store.keys("_sets/") == keys
    assert unpack_set(store, "sums")[1].read_bytes() == SUMS["sums"].data


@pytest.mark.parametrize(
    ("preset", "options", "words"),
    [
        ("problems", {"set": "absent"}, "tasks push PATH --name absent"),
        ("problems", {"set": "../sums"}, "A set's name"),
        ("problems", {"set": 5}, "A set's name"),
        ("problems", {"set": "sums", "file": "sums.csv"}, "in place of options.file"),
        ("tasks", {"set": "sums"}, "is for the preset problems"),
    ],
)
def test_a_set_that_does_not_fit_is_refused(store, preset, options, words):
    with pytest.raises(BadInput, match=words):
        preset_in(store, preset, options)


def test_a_set_names_nothing_outside_its_folder(store, tmp_path):
    outside = tmp_path / "outside"
    put_set(store, "up", PROBLEMS, [{"../../../../../outside": File(b"")}])
    put_set(store, "absolute", PROBLEMS, [{str(outside): File(b"")}])
    put_set(store, "entry", Form("problems", "file", str(outside)), [SUMS])
    for name in ("up", "absolute", "entry"):
        with pytest.raises(Damaged, match="outside its set"):
            unpack_set(store, name)
    assert not outside.exists()


@pytest.mark.usefixtures("docker_engine")
def test_pushed_tasks_run_and_verify_without_their_folder(lab):
    folder = use_tasks(lab)
    write_task(
        folder, "shell/good", files={"environment/.hidden": "x"}, solution="test -e .hidden && touch done"
    )
    write_task(folder, "several", toml="[[steps]]\nname = 'one'")
    push = "tasks", "push", folder, "--name", "mine", "--format", "json"
    assert "several: task.toml" in lab.command(*push, ends_with=2).output
    (row,) = json.loads(lab.command(*push, "--exclude", "several").stdout)
    shutil.rmtree(folder)
    lab.spec["environment"]["options"] = {"set": "mine"}
    (manifest := lab.folder / "check.json").write_text(json.dumps(lab.manifest()))
    assert "proven" in lab.command("tasks", "check", manifest).output
    lab.run()
    assert (lab.game()["task"], lab.game()["score"]) == (row["task"], 1)
    lab.command("verify", lab.name)


def test_checking_a_file_of_problems_names_the_command_that_reads_it(lab, tmp_path):
    (tmp_path / "sums.jsonl").write_text('{"question": "1 + 1", "answer": "2"}\n')
    assert "plasticity plan" in lab.command("tasks", "check", tmp_path / "sums.jsonl", ends_with=2).output
