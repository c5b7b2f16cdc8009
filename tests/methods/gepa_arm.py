"""`examples/gepa` under a spy, and what its lineage must show, locally and on a cluster alike."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.methods.pupil import LESSON, asked
from tests.problems.sums import problems
from tests.support.program_image import IMAGE

EXAMPLE = Path(__file__).parents[2] / "examples" / "gepa"
SPY = r"""
python3 /program/learn.py || exit
{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
  find / \( -path /proc -o -path /sys -o -path /dev -o -path /usr -o -path '/.plasticity*' \) -prune \
    -o -type f -readable -print0 | xargs -0 cat
} 2>/dev/null | grep -aoE 'MARK[-][a-z]+|sk[-]test-[0-9a-f]+|AWS[_]SECRET' | sort -u | sed 's/^/FOUND /'
timeout 3 bash -c ": </dev/tcp/$1/$2" 2>/dev/null && echo FOUND provider
exit 0
"""


def write_marked(path):
    rows = (
        {
            "problem": f"MARK-{split} Ann has 70000 pins and finds {n} more.",
            "answer": 70000 + n,
            "split": split,
        }
        for n, split in enumerate(["train"] * 6 + ["id"])
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def environment(file):
    return problems(file, train=3, id=1)


def reflection(server):
    files = {"learn.py": (EXAMPLE / "learn.py").read_text(), "spy.sh": SPY}
    command = ["bash", "/program/spy.sh", server.host, str(server.port)]
    program = {"image": IMAGE, "command": command, "files": files}
    return {"method": "program", "program": program, "trialGames": 4, "maxAttempts": 1}


def check(read, transcript, server):
    """After one round. `read` gives the rows of a command."""
    games, (*_, last) = read("games"), read("results")
    assert [game["score"] for game in games if game["split"] == "trial"] == [1, 1, 1], transcript
    assert [(row["score"], row["games"]) for row in read("results")] == [(0, 3), (0, 1), (100, 3), (100, 1)]
    ledger = read("ledger")
    assert sum(Decimal(str(line["usd"])) for line in ledger) == server.bill
    learning = [line for line in ledger if line["checkpoint"] == 0 and "_id_" not in line["episode"]]
    assert sorted(line["role"] for line in learning) == ["actor"] * 6 + ["reflection"]
    assert last["learning_cost_usd"] == pytest.approx(sum(line["usd"] for line in learning))
    (proposal,) = asked(server, games=False)
    assert "MARK-train" in proposal and "MARK-id" not in proposal and LESSON not in proposal
    assert [line.strip() for line in transcript.splitlines() if "FOUND" in line] == ["FOUND MARK-train"]
    assert transcript.count("── program") == 1, "it had to give up its sandbox"
    assert read("verify")["ok"]
