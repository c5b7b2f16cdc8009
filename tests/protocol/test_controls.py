"""The options that change how a lineage learns or is measured."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from plasticity.games.catalog import presets
from plasticity.protocol.gate import objection
from plasticity.store.summary import Trial
from tests.support.lab import PLAY_OUT, bash, keep, outputs, python, scripted


def test_the_control_is_shown_no_game(lab):
    look = bash(
        "cd feedback; ls; grep -rl -e MARK -e checkpoint_000_train_000 . --include='*.json*'; cat task.md"
    )
    lab.serve(scripted([bash("echo MARK > note"), PLAY_OUT], [look]))
    lab.run(rounds=1, reflection={"evidence": "none"})
    reflection = lab.conversations(reflection=True)[-1]
    assert outputs(reflection)[0].startswith("protocol\ntask.md\nYou are red in a game of Hex")
    assert "shown no games" in reflection.turns[0].text
    assert lab.read("verify")["ok"]


def test_the_gate_turns_away_a_planted_regression_and_is_learning_cost(lab):
    def revise(conversation):
        retry = "latest rejection" in conversation.turns[0].text
        edit = (
            "echo '# Tidier.' >> inventory/tool.py"
            if retry
            else "echo 'def play(seed): pass' >> inventory/tool.py"
        )
        return bash(f"{edit}; ls feedback/games")

    tool = presets()["hex"].environment().baseline_tool(2)
    lab.games(train=1, id=1)
    lab.serve(scripted([python("load_python('/workspace/inventory/tool.py')\nplay(1)")], [revise]))
    lab.run(rounds=1, startFrom={"files": {"tool.py": tool}}, reflection={"gate": {"games": 8}})

    retry = lab.conversations(reflection=True)[-1]
    assert "played clearly worse" in retry.turns[0].text
    assert outputs(retry) == ["checkpoint_000_train_000\n"]
    assert lab.command("inventory", "show", "trial", "tool.py").stdout == f"{tool}# Tidier.\n"
    games, costs = lab.read("games"), lab.read("costs")
    gate = [game for game in games if game["split"] == "gate"]
    assert len(gate) == 32
    assert len({game["seed"] for game in gate} - {game["seed"] for game in games if game not in gate}) == 16
    assert costs["reflection"] > sum(game["cost_usd"] for game in gate) > 0
    assert [row["games"] for row in lab.read("results")] == [1] * 4
    assert lab.read("results")[-1]["learning_cost_usd"] == pytest.approx(
        games[0]["cost_usd"] + costs["reflection"]
    )
    assert lab.read("verify")["problems"] == []
    lab.command("report", "trial", "--out", lab.folder / "report")
    assert "played clearly worse" in "".join(
        path.read_text() for path in (lab.folder / "report").rglob("*.csv")
    )


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.sampled_from([0, 0, 0.5, 1])] * 2), min_size=5, max_size=30), st.integers(0, 8)
)
def test_the_gate_is_a_one_sided_sign_test(pairs, lost):
    pairs += [(1, 0)] * lost
    scores = dict(enumerate((score for pair in pairs for score in pair), 40))
    worse, differing = sum(new < old for old, new in pairs), sum(new != old for old, new in pairs)
    expected = differing and binomtest(worse, differing, alternative="greater").pvalue < 0.05
    assert bool(objection(Trial("", 40, len(scores), scores))) == bool(expected)


def test_games_added_later_leave_learning_cost_as_it_was(lab):
    lab.games(train=1, id=2)
    lab.run(rounds=2)
    before, old_games = lab.read("results"), lab.read("games")
    lab.run(moreGames=[{"checkpoints": [0, 2], "games": 5}])
    after = lab.read("results")
    assert [row["learning_cost_usd"] for row in after] == [row["learning_cost_usd"] for row in before]
    assert [row["games"] for row in after if row["split"] == "id"] == [5, 2, 5]
    assert all(game in lab.read("games") for game in old_games)
    lab.run(moreGames=None)
    assert (lab.read("results"), lab.read("verify")["problems"]) == (after, [])
    assert "Checkpoint 2 was given 5 id games" in json.dumps(lab.read("describe"))
    assert "no checkpoint 3" in lab.run(ends_with=2, moreGames=[{"checkpoints": [3], "games": 5}])


def test_a_saturated_lineage_stops_and_can_go_on(lab):
    tool = keep("tool.py", presets()["hex"].environment().baseline_tool(2), entrypoint="play")
    play = python("load_python('/workspace/inventory/tool.py')\nplay(1)")
    lab.games(train=6, level=1)
    lab.serve(scripted([play], [bash(tool)]))
    lab.run(rounds=20, stopWhenSaturated=True)
    last = lab.read("results")[-1]["checkpoint"]
    assert 4 <= last <= 6
    assert f"stopped at checkpoint {last}" in json.dumps(lab.read("describe"))
    lab.run(rounds=last + 1, stopWhenSaturated=False)
    assert lab.read("results")[-1]["checkpoint"] == last + 1
