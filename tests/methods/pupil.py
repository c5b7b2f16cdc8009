"""A scripted model that adds up rightly only when its prompt tells it to, and teaches that when asked."""

import re

from tests.problems.sums import answer_to, problems, write_sums
from tests.support.lab import bash, calls_made, is_reflection, keep
from tests.support.model_server import Answer

LESSON = "Add the two numbers."


def is_game(conversation):
    return "submit_answer" in conversation.tools


def pupil(conversation):
    text = conversation.turns[0].text
    if is_game(conversation):
        return Answer(f"\\boxed{{{answer_to(conversation) if LESSON in text else 1}}}")
    if conversation.tools and is_reflection(conversation):
        return Answer("Done.") if calls_made(conversation) else bash(keep("notes.md", LESSON))
    return Answer(f"ADD: {LESSON}" if "# Its playbook" in text else f"```\n{LESSON}\n```")


def sums(lab, count=60, **games):
    lab.spec["environment"] = problems(write_sums(lab.folder / "sums.jsonl", count), **games)


def asked(server, *, games):
    """The first prompt of each call that was answered."""
    seen = [request.conversation for request in server.requests if request.answered]
    return [each.turns[0].text for each in seen if is_game(each) == games]


def problems_in(texts):
    return {int(number) for text in texts for number in re.findall(r"finds (\d+)", text)}
