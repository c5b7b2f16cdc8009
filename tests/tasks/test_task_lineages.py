"""Lineages on tasks in their own images, on a real Docker Engine."""

import asyncio
import json
import signal
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from plasticity.cli.main import main
from plasticity.local.docker.container import SANDBOX_LABEL, connect
from tests.support.lab import (
    Held,
    bash,
    call_number,
    kill_at,
    outputs,
    scripted,
    wait_until,
)
from tests.support.model_server import Answer
from tests.tasks import small_set
from tests.tasks.small_set import by_task, fetch, package_index
from tests.tasks.task_folders import BASE, PREBUILT, rewarding, use_tasks, write_task

pytestmark = pytest.mark.usefixtures("docker_engine")


@pytest.fixture
def index():
    """Makes servers of one package, on an address that no sandbox takes for its own."""
    with ExitStack() as servers:
        yield lambda: servers.enter_context(package_index("127.0.0.2"))


def scores(lab):
    return {(game["checkpoint"], game["task"]): game["score"] for game in lab.read("games")}


def test_two_rounds_on_a_small_set_leak_nothing(lab, index):
    listed, other = index(), index()
    folder = use_tasks(lab, **small_set.options(listed))
    small_set.write(folder, listed, other)
    lab.serve(small_set.policy(listed))
    lab.environment["WANTED"] = "SEALED-host"
    lab.run(rounds=2)

    small_set.check(lab.read, lab.server, listed, other)
    assert "graded-as-worker" in lab.command("transcript", lab.name, "checkpoint_000_train_000").output + (
        lab.command("transcript", lab.name, "checkpoint_000_train_001").output
    )
    lab.environment["DOCKER_HOST"] = f"unix://{lab.folder}/no-engine"
    lab.command("verify", lab.name)
    lab.command("report", lab.name, "--out", lab.folder / "report")


def test_a_forged_reward_does_not_count_and_a_left_process_does_not_get_the_tests(lab):
    folder = use_tasks(lab, train=["*"])
    usual, serving = rewarding("[ -e done ]"), "touch /tmp/done; sleep 999 & echo $! > /tmp/pid"
    served = rewarding("[ -e /tmp/done ] && kill -0 $(cat /tmp/pid)")
    for name in ("planted", "busy"):
        write_task(folder, name)
    write_task(folder, "daemon", solution=serving, test=f"{served}; sleep 0.3")
    # Each grader waits for the agent's process to have had a look, for as long as that process lives.
    looked = "while kill -0 $(cat /tmp/pid) && [ ! -e /tmp/looked ]; do sleep 0.02; done; cat /tmp/copy"
    write_task(folder, "reader", test=f"{looked}; {usual}")
    write_task(
        folder,
        "other-user",
        toml=PREBUILT + "[agent]\nuser = 'nobody'",
        solution=f"touch /tmp/looked; {serving}",
        test=f"{looked}; {served}",
    )
    forge = "echo 1 > /logs/verifier/reward.txt; echo '{\"reward\": 1}' > /logs/verifier/reward.json"
    read = (
        "(until grep -qs '/tests/[t]est.sh' /proc/[0-9]*/cmdline; do sleep 0.02; done; "
        f"cat /tests/test.s[h] > /tmp/copy 2>&1; {forge}; touch /tmp/looked; sleep 999) & echo $! > /tmp/pid"
    )
    scripts = {
        "planted": [bash(f"{forge}; mkdir /tests; echo '{rewarding('true')}' > /tests/test.sh")],
        "daemon": [bash(f"while :; do {forge}; sleep 0.02; done &")],
        "reader": [bash(read)],
        "other-user": [bash(read)],
        "busy": [bash("touch done")] * 3,
    }
    lab.serve(by_task(scripts))
    lab.run(actor={"maxCalls": 2})
    games = {game["task"]: game for game in lab.read("games")}
    assert {task: (game["score"], game["ending"], game["forfeit"]) for task, game in games.items()} == {
        **dict.fromkeys(("planted", "daemon", "reader", "other-user"), (0, "finished", None)),
        "busy": (1, "calls-exhausted", None),
    }
    graded = {task: lab.command("transcript", lab.name, games[task]["id"]).output for task in scripts}
    assert "No such process" in graded["reader"] and "cat: '/tests/test.s[h]'" in graded["other-user"]
    assert not any("SEALED-test" in text for text in graded.values())
    lab.command("verify", lab.name)


def test_a_missing_reward_is_a_forfeit_only_if_the_grader_works_on_a_fresh_copy(lab, index):
    mirror = index()
    folder = use_tasks(lab, train=["*"], allowHosts={"grader": [mirror.host]})
    usual = rewarding("[ -e done ]")
    write_task(folder, "endless", toml=PREBUILT + "[verifier]\ntimeout_sec = 2", test=f". ./answer; {usual}")
    write_task(folder, "rootless")
    # On nothing, this grader stops before it needs the mirror.
    write_task(folder, "outage", test=f"[ ! -e done ] || {fetch(mirror.host)} || exit; {usual}")
    write_task(folder, "flaky", test=f"[ -e once ] && rm once && exit; {usual}")
    scripts = {
        "endless": [bash("touch done; echo 'sleep 999' > answer")],
        "rootless": [bash("touch done; rm -rf /app /bin /etc /logs /tmp /usr/bin")],
        "outage": [bash("touch done")],
        "flaky": [bash("touch done once")],
    }

    def policy(conversation):
        mirror.down = True
        return by_task(scripts)(conversation)

    lab.serve(policy)
    assert "1 without a reward" in lab.run()
    assert {game["task"]: (game["score"], game["ending"], game["forfeit"]) for game in lab.read("games")} == {
        "endless": (0, "grader-wrecked", "grader-wrecked"),
        "rootless": (0, "grader-wrecked", "grader-wrecked"),
        "outage": (None, "no reward", None),
        "flaky": (1, "finished", None),
    }
    (row,) = lab.read("results")
    assert (row["games"], row["ungraded"], round(row["score"])) == (3, 1, 33)
    lab.command("verify", lab.name)


def test_the_proof_names_every_broken_task_before_any_call(lab):
    folder = use_tasks(lab)
    write_task(folder, "good")
    write_task(folder, "open", solution=None)
    write_task(folder, "wrong", solution="echo solving; false", test="echo marking; " + rewarding("false"))
    write_task(folder, "unbuilt", toml="#", files={"environment/Dockerfile": f"FROM {BASE}\nCOPY absent /"})
    write_task(folder, "nobodys", toml=PREBUILT + "[agent]\nuser = 'ghost'")
    server = lab.serve(scripted())
    said = lab.run(ends_with=2)
    assert all(part in said for part in ("wrong:", "solving", "marking", "unbuilt:", "absent", "ghost"))
    assert "good:" not in said and not server.requests

    write_task(folder, "several", toml=PREBUILT + "[[steps]]\nname = 'one'")
    (manifest := lab.folder / "check.json").write_text(
        json.dumps(
            lab.manifest(
                environment={"preset": "tasks", "options": {"folder": "tasks", "exclude": ["[nu]*"]}}
            )
        )
    )
    checked = CliRunner().invoke(main, ["tasks", "check", str(manifest), "--format", "json"])
    assert checked.exit_code == 2
    columns = ("verdict", "solution", "nothing", "keeps_processes")
    assert {row["task"]: tuple(map(row.get, columns)) for row in json.loads(checked.stdout)} == {
        "good": ("proven", 1, 0, "never"),
        "open": ("unproven", None, 0, "if-listening"),
        "several": ("refused", None, None, None),
        "wrong": ("failed", 0, 0, None),
    }

    use_tasks(lab, train=["good"], id=["open"])
    assert "Proving" not in lab.run()
    assert scores(lab) == {(0, "good"): 1, (0, "open"): 0}
    departures = " ".join(lab.command("results", lab.name).output.split())
    assert "unproven: open" in departures and "In 2 of 2 tasks the grader runs in the agent's" in departures
    assert not any(of_games in departures for of_games in ("illegal move", "processes end", "recovery"))


def marked(lab):
    """An image that tells this test's containers from those of others on the engine."""
    return {"environment/Dockerfile": f"FROM {BASE}\nENV LAB={lab.folder}\nWORKDIR /app"}


def lingering(lab, *, remove=False):
    async def find():
        async with connect() as engine:
            found = await engine.containers.list(filters={"label": [SANDBOX_LABEL]})
            own = [each for each in found if f"LAB={lab.folder}" in (await each.show())["Config"]["Env"]]
            for each in own if remove else ():
                await each.delete(force=True)
            return len(own)

    return asyncio.run(find())


def test_a_paused_or_killed_run_goes_on_in_its_live_sandbox(lab):
    write_task(use_tasks(lab, train=["*"]), "kept", toml="#", files=marked(lab))
    show = bash("cat chance; kill -0 $(cat pid) && echo alive")
    steps = [
        bash("echo $RANDOM$RANDOM > chance; sleep 999 & echo $! > pid"),
        show,
        show,
        show,
        bash("touch done"),
    ]
    held = paused = Held(scripted(steps), call_number(3))
    lab.serve(lambda conversation: held(conversation))
    run = lab.start()
    wait_until(lambda: paused.reached)
    run.signal(signal.SIGINT)
    paused.released = True
    run.process.join()
    assert lingering(lab) == 1
    kill_at(lab, held := Held(scripted(steps), call_number(4)))
    held.released = True
    lab.run()
    _, first, *later, _ = outputs(lab.conversations(reflection=False)[-1])
    assert "alive" in first and later == [first, first]
    assert (lab.game()["score"], lab.game()["inexact_resumes"], lingering(lab)) == (1, 0, 0)


def test_a_lost_sandbox_is_rebuilt_and_a_separate_grader_gets_only_artifacts(lab):
    folder = use_tasks(lab, train=["*"])
    toml = """artifacts = [{source = "/app", exclude = ["*.log"]}]
[environment.healthcheck]\ncommand = "test -d /app"
[verifier]\nenvironment_mode = "separate"
[[verifier.collect]]\ncommand = "kill -0 $(cat /pid) && touch /logs/artifacts/alive"
"""
    work = "echo line >> lines; touch a.log /elsewhere; sleep 999 & echo $! > /pid"
    wanted = '[ "$(cat lines)" = line -a ! -e a.log -a ! -e /elsewhere -a -e /logs/artifacts/alive ]'
    write_task(folder, "apart", toml=toml, solution=work, test=rewarding(wanted), files=marked(lab))
    held = Held(scripted([bash(work), bash("true"), bash("true")]), call_number(3))
    lab.serve(held)
    kill_at(lab, held)
    assert lingering(lab, remove=True) == 1
    held.released = True
    lab.run()
    assert (lab.game()["score"], lab.game()["inexact_resumes"]) == (1, 1)
    assert lab.game()["calls"] == 4


def test_a_model_that_never_calls_a_tool_is_not_scored(lab):
    write_task(
        use_tasks(lab, train=["*"]), "kind", test="echo 0.25 > /logs/verifier/reward.txt", solution=None
    )
    lab.spec["environment"]["train"] = {"games": 8}
    lab.serve(lambda _: Answer("Done."))
    assert "no valid tool call" in lab.run(ends_with=1)
    assert lab.read("games") == []
