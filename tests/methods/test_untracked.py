"""Inventories whose files no tracking lists."""

from plasticity.files import File
from plasticity.inventory.contents import empty_inventory
from plasticity.inventory.supplied_files import as_inventory
from plasticity.inventory.tracking import listed_artifacts
from plasticity.inventory.validation import check_candidate, with_tracking
from tests.diagnosis.bench import JudgedLab
from tests.diagnosis.conftest import BY_TOOL, FAULTY
from tests.support.lab import scripted

SUPPLIED = as_inventory({"notes.md": File(b"Open in the middle.")})


def test_tracking_that_a_method_left_alone_is_kept_while_it_is_true():
    added = SUPPLIED | {"AGENTS.md": File(b"More.")}
    assert with_tracking(added, SUPPLIED) == added
    assert check_candidate(added, SUPPLIED, ()) and not check_candidate(added, SUPPLIED, (), whole=False)
    del added["notes.md"]
    assert with_tracking(added, SUPPLIED) == {"AGENTS.md": added["AGENTS.md"], **empty_inventory()}


def test_tracking_that_a_method_wrote_must_be_true():
    candidate = with_tracking({path: SUPPLIED[path] for path in empty_inventory()}, empty_inventory())
    assert len(listed_artifacts(candidate)) == 1
    assert "notes.md" in check_candidate(candidate, empty_inventory(), (), whole=False)[0]


def test_each_file_is_an_artifact_for_reuse_a_diagnosis_and_a_fork(tmp_path):
    files = {"tool.py": FAULTY, "AGENTS.md": "Advice. " * 2000 + "PAST-THE-BOUND"}
    program = {
        "command": ["cp", *(f"/program/{path}" for path in files), "/workspace/inventory"],
        "files": files,
    }
    with JudgedLab(tmp_path) as lab:
        server = lab.serve(scripted([BY_TOOL]))
        lab.games("chess-hard", level=20, train=1)
        lab.run(rounds=1, reflection={"method": "program", "program": program})
        prompt = server.requests[-1].conversation.turns[0].text
        assert prompt.count("Advice. ") == 2000 and "PAST-THE-BOUND" not in prompt

        before, after = lab.read("reuse")
        assert (before["reused"], after["reused"]) == (0, after["decisions"])
        advice, tool = lab.read("inventory show", "-c", 1)
        lab.diagnose()
        shown = [records for records in lab.asked() if records.get("artifacts")]
        assert [each["id"] for each in shown[0]["artifacts"]] == [advice["id"], tool["id"]]
        assert all(records["in_opening_prompt"] == [advice["id"]] for records in shown)

        lab.command("inventory", "export", lab.name, tmp_path / "exported", "-c", 1)
        lab.name = "fork"
        lab.run(rounds=0, startFrom={"folder": str(tmp_path / "exported"), "without": [tool["id"]]})
        assert lab.read("inventory show", "-c", 0)[0]["id"] == advice["id"]
        assert lab.read("reuse")[0]["reused"] == 0
