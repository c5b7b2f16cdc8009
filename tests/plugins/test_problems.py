import json

import pytest

from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset
from plasticity.games.interface import GameSetup, IllegalMove
from tests.plugins.examples import ROWS, SAMPLE

pytestmark = pytest.mark.usefixtures("installed")
TEXT = SAMPLE.read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path):
    def load(data, checker="number"):
        (path := tmp_path / "problems.jsonl").write_bytes(data)
        return find_preset("example.problems", {"file": str(path), "checker": checker})

    return load


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("é ", "e\u0301\xa0").encode(),
        TEXT.replace("\n", "\r\n\r\n").encode(),
        TEXT.replace("\n", "\r").strip().encode(),
        "\n".join(json.dumps({"source": [1]} | row, sort_keys=True) for row in ROWS).encode(),
    ],
    ids=["bom", "utf-16", "pasted", "blank lines", "cr", "escapes and more fields"],
)
def test_saving_it_another_way_is_the_same_task(data, load):
    assert load(data).versions == load(TEXT.encode()).versions
    assert load(data).versions != load(TEXT.replace("7723", "7724").encode()).versions


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b'{"split": "id", "problem": "caf\xe9", "answer": 1}', "has a damaged character"),
        (b'{"split": "id", "problem": "\\ud83d", "answer": 1}', "has half of a character"),
        (b'{"split": "id", "problem": "p", "answer": 1},', "is not JSON"),
        (b'{"split": "test", "problem": "p", "answer": 1}', "needs a split that is one of train, id, ood"),
        (b'{"split": "id", "problem": "p", "answer": null}', 'needs "answer"'),
        (b'{"split": "id", "problem": "p", "answer": "1,500"}', "has an answer that is not an exact number"),
        (b'{"split": "id", "problem": "p", "answer": 1, "answer": 2}', "gives a field twice"),
        (
            json.dumps(ROWS[1] | {"split": "id", "problem": ROWS[1]["problem"].upper()}).encode(),
            "repeats.* line 2",
        ),
        (b"[" * 100_000, "is nested too deeply"),
    ],
    ids=range(9),
)
def test_a_faulty_line_is_named(line, fault, load):
    with pytest.raises(BadInput, match=rf"options\.file: .*problems\.jsonl: line 13 {fault}"):
        load(TEXT.encode() + line)


@pytest.mark.parametrize(
    ("checker", "answer", "given", "score"),
    [
        ("number", 0.375, " 3/8 ", 1),
        ("number", "1/3", "0.3333333333333333", 0),
        ("number", 10**30 + 1, "1e30", 0),
        ("number", 0, "-0.0", 1),
        ("text", "New  York", "new york", 1),
        ("text", "007", "7", 0),
    ],
)
async def test_answers_are_checked_exactly(checker, answer, given, score, load):
    preset = load(json.dumps({"split": "id", "problem": "?", "answer": answer}).encode(), checker)
    attempt = preset.environment().new_game(GameSetup("id", 0, 1, "player", 0))
    with pytest.raises(IllegalMove):
        attempt.parse(" ")
    await attempt.play(attempt.parse(given))
    assert attempt.outcome().score == score
