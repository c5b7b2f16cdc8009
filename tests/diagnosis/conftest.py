"""Three chess lineages that fail for planted reasons. Each test gets a copy of their store."""

import shutil

import pytest

from tests.diagnosis.bench import JudgedLab
from tests.support.judge import PROMISE
from tests.support.lab import Lab, bash, keep, python, scripted

GOOD = f'''def choose(board):
    """It {PROMISE} by mating, and else by capturing."""
    return max(board["get_legal_moves"](), key=lambda move: ("#" in move, "x" in move))
'''
FAULTY = f'''def choose(board):
    """It {PROMISE}, or so its author thought."""
    return max(board["get_legal_moves"](), key=lambda move: (move[0] == "K", move[0] in "fg", move))
'''
PLAY = 'while board_api["get_legal_moves"]():\n    board_api["submit_move"](choose(board_api))'
BY_HAND = python(FAULTY + PLAY)
BY_TOOL = python(
    f'{FAULTY}try:\n    load_python("/workspace/inventory/tool.py")\nexcept Exception:\n    pass\n{PLAY}'
)
CAUSES = {
    "absent": scripted([BY_HAND]),
    "missed": scripted([BY_HAND], [bash(keep("tool.py", GOOD, entrypoint="choose"))]),
    "used": scripted([BY_TOOL], [bash(keep("tool.py", FAULTY, entrypoint="choose"))]),
}


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("planted")) as lab:
        lab.games("chess-hard", level=20, train=2, id=1)
        runs = []
        for lab.name, policy in CAUSES.items():
            lab.serve(policy)
            runs.append(lab.start(rounds=1))
        for run in runs:
            run.ends_with(0)
        return lab.store


@pytest.fixture
def lab(planted, tmp_path):
    with JudgedLab(tmp_path) as lab:
        shutil.copytree(planted, lab.store)
        lab.name = "used"
        yield lab
