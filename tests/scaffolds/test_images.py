"""Programs on tasks and in images of their own, on a real Docker Engine."""

import signal

import pytest

from tests.scaffolds import mini
from tests.scaffolds.scaffold import asked, costs_match, use_program
from tests.support import program_image
from tests.support.lab import Held, call_number, wait_until
from tests.tasks.task_folders import BASE, use_tasks, write_task

pytestmark = pytest.mark.usefixtures("docker_engine")


def test_mini_swe_agent_learns_on_tasks_without_python_and_a_pause_costs_nothing(lab):
    program_image.build()
    mini.write(use_tasks(lab, **mini.OPTIONS))
    held = Held(mini.policy(), lambda turns: "TASK-learned" in turns[0].text and call_number(2)(turns))
    server = lab.serve(held, "openai-compatible")
    run = lab.start(rounds=1, **mini.spec())
    wait_until(lambda: held.reached or not run.process.is_alive(), 300)
    run.signal(signal.SIGINT)
    held.released = True
    run.ends_with(3)
    lab.run()
    mini.check(lab.read, server)
    assert lab.read("describe")["versions"]["actor-image"].startswith("sha256:")
    lab.command("verify", lab.name)


def test_without_an_image_it_runs_in_the_tasks_and_a_crash_is_graded(lab):
    write_task(use_tasks(lab, train=["*"]), "one")
    use_program(lab, "assert not os.path.exists('done'); open('done', 'w'); ask(os.getcwd()); sys.exit(3)")
    lab.run()
    assert (lab.game()["score"], lab.game()["ending"], asked(lab)) == (1, "crashed", ["/app"])
    assert costs_match(lab)


def test_it_plays_a_board_game_from_its_own_image(lab):
    use_program(lab, "from game import game_api\nask(run('id', '-u')); play_out()", image=BASE)
    lab.run()
    assert (lab.game()["forfeit"], asked(lab)) == (None, ["0\n"])
    assert costs_match(lab)


def test_an_image_that_cannot_be_had_is_named(lab):
    use_program(lab, "", image="localhost/absent")
    assert "spec.actor.program.image: The image localhost/absent could not be pulled" in lab.run(ends_with=2)
