"""Reading task folders, and dealing them."""

from types import SimpleNamespace

import pytest

from plasticity.api.lineage import Lineage
from plasticity.episodes.catalog import episodes_of
from plasticity.errors import BadInput
from plasticity.files import File
from plasticity.games.catalog import find_preset
from plasticity.protocol.deals import check_supply
from plasticity.protocol.experiment import freeze
from plasticity.protocol.history import history_of
from plasticity.protocol.setups import game_setup
from plasticity.store.records import GameResult, Origin
from plasticity.store.summary import CheckpointSummary, Tally
from plasticity.tasks.harbor.parts import build_context
from plasticity.tasks.harbor.reward import reward_in
from plasticity.tasks.harbor.task import Task
from tests.tasks.task_folders import PREBUILT, write_task


def refusal(folder, **options):
    with pytest.raises(BadInput) as raised:
        find_preset("tasks", {"folder": str(folder), **options})
    return str(raised.value)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"toml": PREBUILT + "gpus = 1"}, "environment.gpus: GPUs are not supported"),
        ({"toml": PREBUILT + "os = 'Windows'"}, "environment.os"),
        ({"toml": PREBUILT + "cpu = 2"}, "environment.cpu: unknown field"),
        ({"toml": PREBUILT + "memory = 'lots'"}, "memory must be a size"),
        ({"toml": PREBUILT + "[[environment.mcp_servers]]\nname = 'x'"}, "environment.mcp_servers"),
        ({"toml": PREBUILT + "[[steps]]\nname = 'x'"}, "steps: tasks of several steps"),
        ({"toml": PREBUILT + "[verifier.env]\nKEY = '${HOME}'"}, "verifier.env.KEY: a task never gets"),
        ({"toml": PREBUILT + "[[artifacts]]\nsource = '/x'\nservice = 'db'"}, "artifacts.0.service"),
        ({"toml": "[environment"}, "task.toml: Expected ']'"),
        ({"toml": "#"}, "it needs environment/Dockerfile"),
        ({"files": {"environment/docker-compose.yaml": "services:"}}, "environment/docker-compose.yaml"),
        ({"files": {"tests/test.sh": None}}, "tests/test.sh is missing"),
        ({"files": {"tests/test.sh": "#!/bin/bash\r\ntrue\r\n"}}, "tests/test.sh has Windows line ends"),
        ({"files": {"solution/solve.sh": "touch done\r\n"}}, "solution/solve.sh has Windows line ends"),
        ({"files": {"task.toml": None}}, "task.toml is missing"),
        ({"files": {"tests/.harborignore": "x"}}, "tests/.harborignore is not supported"),
        ({"files": {"instruction.md": "é".encode("utf-16")}}, "instruction.md is not UTF-8"),
    ],
)
def test_what_is_not_supported_is_refused_by_task_and_field(tmp_path, changes, said):
    write_task(tmp_path, "fine")
    write_task(tmp_path, "set/odd", **changes)
    message = refusal(tmp_path)
    assert "set/odd: " in message and said in message and "fine:" not in message
    assert find_preset("tasks", {"folder": str(tmp_path), "exclude": ["set/*"]}).splits["train"].games == 1


@pytest.mark.parametrize("link", ["instruction.md", "environment/key", "solution"])
def test_a_link_cannot_take_a_file_of_the_host(tmp_path, link):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/key").write_text("secret")
    folder = write_task(tmp_path / "tasks", "greedy", solution=None, files={"environment/x": "x"})
    (folder / link).unlink(missing_ok=True)
    (folder / link).symlink_to(tmp_path / ("private" if link == "solution" else "private/key"))
    assert "leads out of the task" in refusal(tmp_path / "tasks")


def test_files_saved_on_windows_read_the_same(tmp_path):
    folder = write_task(tmp_path, "one")
    before = Task("one", folder)
    for file in (folder / "instruction.md", folder / "task.toml"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert (Task("one", folder).digest, before.instruction) == (before.digest, "TASK-one: do it.")


def test_a_grader_that_is_edited_during_a_run_is_not_used(tmp_path):
    task = Task("one", folder := write_task(tmp_path, "one"))
    (folder / "tests/test.sh").write_text("echo 1 > /logs/verifier/reward.txt")
    with pytest.raises(BadInput, match="has changed since the start"):
        task.files("tests")


@pytest.mark.parametrize("options", [{}, {"train": ["first"], "ood": ["copy"]}, {"id": ["copy"]}])
def test_a_copy_under_another_name_is_refused(tmp_path, options):
    write_task(tmp_path, "first")
    renamed = PREBUILT + "[task]\nname = 'lab/copy'\n[agent]\ntimeout_sec = 5"
    write_task(
        tmp_path, "copy", toml=renamed, solution="true", files={"instruction.md": "TASK-first: do it."}
    )
    assert "are the same task by content" in refusal(tmp_path, **options)


def test_bad_options_are_named(tmp_path):
    write_task(tmp_path, "one")
    assert "one (train) and one (id)" in refusal(tmp_path, train=["*"], id=["one"])
    assert "options.id: no task is named 'two'" in refusal(tmp_path, id=["two"])
    assert "allowHosts.agent" in refusal(tmp_path, allowHosts={"agent": ["https://example.com/"]})
    assert "options.folder" in refusal(tmp_path / "absent")


def dealt(folder, seed, origin=None, **options):
    options |= {"folder": str(folder)}
    spec = {"model": {"provider": "baseline", "name": "reference"}, "seed": seed, "rounds": 0}
    spec |= {"environment": {"preset": "tasks", "options": options}}
    identity = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage", "metadata": {"name": "a"}}
    lineage, preset = Lineage.model_validate(identity | {"spec": spec}), find_preset("tasks", options)
    experiment = freeze(lineage, episodes_of(preset), {}, origin)
    check_supply(experiment, preset, lineage.spec)
    setups = {
        split: [game_setup(experiment, preset, 0, split, index) for index in range(plan.games)]
        for split, plan in experiment.splits.items()
    }
    return experiment, setups


def test_the_seed_deals_and_a_fork_keeps_its_parents_deal(tmp_path):
    for number in range(11):
        write_task(tmp_path, f"t{number}")

    def tasks(setups):
        return {split: {setup.task for setup in each} for split, each in setups.items()}

    parent, setups = dealt(tmp_path, 1)
    first = tasks(setups)
    assert (len(first["train"]), len(first["id"]), len(first["train"] | first["id"])) == (6, 5, 11)
    assert tasks(dealt(tmp_path, 2)[1]) != first

    tally = Tally()
    for setup in setups["train"]:
        tally.add(GameResult(setup, "", 0, "", None, [], graded=setup.index > 0), False)
    checkpoints = [CheckpointSummary(0, "", {"train": tally}), CheckpointSummary(1, "")]
    history = history_of(SimpleNamespace(experiment=parent, checkpoints=checkpoints), 1)
    origin = Origin("", "a", 1, [], None, tasks=history.tasks, task_seed=history.task_seed)
    assert tasks(dealt(tmp_path, 2, origin)[1]) == first
    with pytest.raises(BadInput, match="has learned from 6 of the tasks in id"):
        dealt(tmp_path, 1, origin, id=["*"], train=[], ood=[])


@pytest.mark.parametrize(
    ("name", "text", "reward"),
    [
        ("reward.txt", "0.25\n", 0.25),
        ("reward.json", '{"accuracy": 1}', 1),
        ("reward.json", '{"seconds": 40, "reward": 0.5}', 0.5),
        *(("reward.txt", text, None) for text in ("", "nan", "-1", "7", "yes")),
        *(("reward.json", text, None) for text in ("{}", '{"a": 1, "b": 0}', '{"reward": "1"}', "[1]", "{")),
    ],
)
def test_rewards(name, text, reward):
    if reward is None:
        with pytest.raises(ValueError, match=name):
            reward_in(name, text)
    else:
        assert reward_in(name, text) == reward


def test_what_dockerignore_names_stays_out_of_the_image():
    rules = "# answers\n/answers/\n**/*.key\n*.md\n!README.md\ndraft[0-9]\nDockerfile\n"
    kept = ["Dockerfile", "README.md", "docs/a.md", "src/answers", "draftx"]
    left_out = ["answers/1.txt", "a.key", "src/b/a.key", "notes.md", "draft1/x"]
    files = dict.fromkeys(kept + left_out, File(b"")) | {".dockerignore": File(rules.encode())}
    assert set(build_context(files)) == {*kept, ".dockerignore"}
