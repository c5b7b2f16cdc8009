from plasticity.inventory.removal import without
from plasticity.inventory.tracking import read_artifacts
from plasticity.inventory.validation import check_candidate
from tests.inventory.samples import GAMES, artifact, inventory


def test_an_inventory_stays_valid_when_another_artifacts_entrypoint_loses_its_file():
    kept = ["run.py:main", "python3 run.py tools/search.py"]
    lost = ["tools/search.py:choose_move", "python3 ./tools/search.py"]
    wrapper = artifact(id="AR-0002", paths=["run.py"], entrypoints=lost + kept)
    retired = artifact(id="AR-0003", paths=["old.py"], entrypoints=["old.py:main"], status="retired")
    whole = inventory(artifacts=[artifact(), wrapper, retired], files={"run.py": b"def main(): pass\n"})
    assert check_candidate(whole, whole, GAMES) == []

    rest = without(whole, ["AR-0001"])
    assert check_candidate(rest, rest, GAMES) == []
    assert [each.entrypoints for each in read_artifacts(rest)] == [kept, ["old.py:main"]]
