import json

import pytest

from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset
from plasticity.games.conformance import check
from plasticity.tasks.problems.checkers import CHECKERS
from plasticity.tasks.problems.problem_file import read_problems
from tests.problems.sums import write_sums


@pytest.fixture
def read(tmp_path):
    def read(content, checker="math", columns=(None, None)):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_problems(tmp_path / "file", CHECKERS[checker], *columns)

    return read


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("content", "answers", "name"),
    [
        (lines({"question": "Q", "answer": "It is 5*425=<<5*425=2125>>2125\n#### 2,125"}), ("2,125",), None),
        (
            lines({"problem": "Q", "solution": r"\boxed{1}", "answer": "p - q", "unique_id": "a/1"}),
            ("p - q",),
            "a/1",
        ),
        (
            lines({"problem": "Q", "solution": r"$\boxed{1}$, no: $\boxed{\{\frac{1}{2}\}}$."}),
            (r"\{\frac{1}{2}\}",),
            None,
        ),
        (lines({"problem": "Q", "solution": r"So $\boxed 9$."}), ("9",), None),
        ('{"ID": 60, "Problem": "Q", "Answer": 0.10000000000000000001}', ("0.10000000000000000001",), "60"),
        (
            "Title\n\nID,Question,Answer,\n22-8,Q,080 or 081 (both were accepted),\n,,,\n",
            ("080", "081"),
            "22-8",
        ),
        ('question;answer\r\n"Q";"Add.\r\n#### 4"\r\n'.encode("utf-16"), ("4",), None),
        ("\ufeff Question \tAnswer\nQ\t025\nq\t025\n", ("025",), None),
    ],
)
def test_the_published_layouts_are_read(content, answers, name, read):
    (problem,) = read(content)
    assert (problem.statement, problem.answers) == ("Q", answers)
    assert problem.name == (name or f"problem-{problem.key[:12]}")


def test_columns_can_be_named(read):
    (problem,) = read("Riddle,answer,Gold Label\nQ,no,yes\n", "text", ("riddle", "Gold Label"))
    assert problem.answers == ("yes",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no problems"),
        ('{"problem": "A", "answer": 1}\n\n{"problem": "B", "answer": 4711', "line 3 is not one whole JSON"),
        ('{"problem": "A", "answer": 1, "Answer": 4711}', "line 1 names a column twice"),
        (lines({"problem": "A", "answer": 1}, {"problem": "B", "answer": None}), "line 2 needs its answer"),
        (lines({"problem": "A", "gold": 4711}), "line 1 has no answer.*answerColumn"),
        (lines({"problem": "A", "solution": "4711"}), "line 1 has a worked solution"),
        ('problem,answer\n"A\nB",1\nC,x4711\n', "line 4 has an answer that is not one exact number"),
        ("problem,answer\nA,4,711\n", "line 2 has more cells"),
        ('problem,answer\nA,1\n"B,4711\nC,3\n', "line 3 is not CSV"),
        ("problem;answer\nA;4,711\n", "line 2 has an answer whose comma"),
        ("problem,answer\ncafé,1\n".encode("cp1252"), "line 2 has a damaged character"),
        ("problem,answer\nA b,1\na  B,4711\n", "line 3 repeats the problem of line 2, with another answer"),
        (
            "problem,answer,split\nA,1,train\nA,1,test\n",
            "line 3 repeats the problem of line 2, in another split",
        ),
        ("problem,answer,split\nA,1,train\nB,1,dev\n", "line 3 needs a split"),
        ("riddle,answer\nA,4711\n", "set problemColumn"),
    ],
)
def test_a_fault_names_its_line_and_no_answer(content, message, read):
    with pytest.raises(BadInput, match=message) as refusal:
        read(content, "number")
    assert "711" not in str(refusal.value).rpartition("/file:")[2]


@pytest.mark.parametrize("answer", ["1.23457E+11", "-5E+20", "03-Feb", "Jan-64"])
def test_a_value_that_a_spreadsheet_has_altered_is_refused(answer, read):
    for checker in "math", "number":
        with pytest.raises(BadInput, match="line 3 has an answer that a spreadsheet"):
            read(f"problem,answer\nA,6.02e23\nB,{answer}\n", checker)
    assert read(f"problem,answer\nB,{answer}\n", "text")[0].answers == (answer,)


def test_a_problem_keeps_its_split_when_the_file_grows_and_the_order_of_rows_means_nothing(tmp_path):
    def preset():
        return find_preset("problems", {"file": str(file)})

    file = write_sums(tmp_path / "sums.jsonl", 40)
    small = preset()
    file.write_text("".join(reversed(file.read_text().splitlines(keepends=True))))
    assert (preset().versions, preset().deck.names) == (small.versions, small.deck.names)
    write_sums(file, 400)
    large = preset()
    assert all(set(small.deck.names[split]) < set(large.deck.names[split]) for split in ("train", "id"))
    assert [plan.games for plan in large.splits.values()] == [20, 100, 0]


def test_a_split_column_counts_unless_it_only_names_the_file(read):
    def splits(labels):
        rows = ({"problem": f"P{n}", "answer": n, "split": label} for n, label in enumerate(labels))
        return {problem.statement: problem.split for problem in read(lines(*rows))}

    assert splits(["train", "test", "OOD"]) == {"P0": "train", "P1": "id", "P2": "ood"}
    assert set(splits(["test"] * 20).values()) == {"train", "id"}


@pytest.mark.parametrize("checker", ["number", "text"])
def test_the_preset_conforms(checker, tmp_path):
    check("problems", {"file": str(write_sums(tmp_path / "a", 9)), "checker": checker}, attempts=["70001"])
