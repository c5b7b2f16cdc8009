"""NetHack through the real commands, sandbox and nh.sh."""

import json

from tests.games.nethack_playing import QUIT, game_processes
from tests.support.lab import bash, outputs, scripted
from tests.support.model_server import Answer


def play_nethack(lab, games):
    lab.spec["environment"] = {"preset": "nethack", "train": {"games": games}}


def test_the_baselines_complete_differ_and_verify(lab):
    play_nethack(lab, 2)
    scores, seeds = {}, {}
    for name in ("random", "learner"):
        lab.name = name
        lab.run(model={"provider": "baseline", "name": name}, rounds=2)
        lab.command("verify", name)
        games = lab.read("games")
        assert all(game["forfeit"] is None and game["ending"] in ("quit", "death") for game in games)
        scores[name], seeds[name] = [row["score"] for row in lab.read("results")], [g["seed"] for g in games]
    assert seeds["random"] == seeds["learner"] and len(set(seeds["random"])) == 6
    assert [(row["decisions"], row["reused"]) for row in lab.read("reuse")] == [(None, None)] * 3
    assert scores["random"][0] == scores["learner"][0]
    assert scores["learner"][2] > 3 * max(scores["random"])


def test_an_actor_plays_through_the_script_and_keeps_its_score_on_a_forfeit(lab):
    play_nethack(lab, 1)
    commands = [
        "head -1 GUIDE.md; ./nh.sh look",
        "./nh.sh keys 'e?' 2>&1 >/dev/null; echo status $?",
        r"./nh.sh keys $'i\e' >/dev/null; ./nh.sh --json keys 's\\'",
    ]
    lab.serve(scripted(actor=[*map(bash, commands), Answer("I stop.")]))
    lab.run()
    looked, refused, typed = outputs(lab.conversations(reflection=False)[-1])
    assert "# Playing a dwarven Valkyrie" in looked and "Dlvl:1" in looked
    assert "no key ?" in refused and "status 0" not in refused
    state = json.JSONDecoder().raw_decode(typed[typed.index("{") :])[0]
    game = lab.game()
    assert (game["moves"], game["actions"], game["turns"]) == ([r"i\e", "s\\\\"], 4, 2)
    assert game["forfeit"] and game["score"] == state["best_score"]
    lab.command("verify", lab.name)


def test_a_killed_game_process_changes_no_result(lab):
    play_nethack(lab, 2)
    walk = bash("./nh.sh keys 'HJKL hjkl LKJH 9s '")
    runs, killed = [], []

    def kill_one_and_walk(_):
        if lab.name == "struck" and not killed:
            killed.append(game_processes(runs[-1].process.pid)[0])
            killed[0].kill()
        return walk

    lab.serve(scripted(actor=[walk, kill_one_and_walk, walk, bash(f"./nh.sh keys '{QUIT}'")]))
    results = []
    for lab.name in ("calm", "struck"):
        runs.append(lab.start())
        runs[-1].ends_with(0)
        results.append([(g["moves"], g["score"], g["turns"], g["ending"]) for g in lab.read("games")])
    assert killed and results[0] == results[1]
    assert [ending for *_, ending in results[1]] == ["quit", "quit"]
    lab.command("verify", "struck")
