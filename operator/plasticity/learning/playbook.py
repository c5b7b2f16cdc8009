"""A cheap method: a few calls, without tools, read the training games and edit the actor's AGENTS.md."""

import json
from collections.abc import Sequence
from typing import Any

from plasticity.errors import BadInput
from plasticity.excerpts import fair_length, shortened
from plasticity.files import File, Files
from plasticity.games.interface import Limits
from plasticity.inventory.contents import INSTRUCTIONS, instructions_in
from plasticity.learning import playbook_text
from plasticity.learning.interface import Brief, Habit, Method, Rejected
from plasticity.models.interface import ContextOverflow, Prompt, Reply, Request
from plasticity.session.interface import Session
from plasticity.session.templates import render

CALLS = 4
GAMES_PER_CALL = 4
"""Fewer games than would fill every call are read in fewer calls."""
GAME_CHARACTERS = (24_000, 12_000, 6_000, 3_000, 1_500, 750)
"""For all the games of one call. A prompt that overflows the context costs nothing, and gets the next."""
SHORTEST_GAME = 300
SYSTEM = "You coach a player by keeping its playbook, a short list of advice that it reads before each game."


class Playbook(Method):
    departures = (
        f"The learning method is not the paper's: up to {CALLS} calls a round edit a playbook of at most "
        f"{playbook_text.MAX_CHARACTERS:,} characters, which is put in the actor's prompt.",
    )

    def habits(self, limits: Limits) -> tuple[Habit, Habit]:
        return Habit(1, 200, fresh_input=1_500), Habit(_most_calls(limits), 3_000, fresh_input=10_000)

    async def propose(self, session: Session, brief: Brief) -> Files:
        before = [line for line in instructions_in(brief.parent).splitlines() if line.strip()]
        setting, games = _read(brief.feedback, before)
        calls = max(1, min(_most_calls(session.experiment.limits), -(-len(games) // GAMES_PER_CALL)))
        recorded = [turn.reply for turn in session.recorded().turns]
        lines, understood = before, False
        for call in range(calls):
            shown = games[call::calls]
            reply = (
                recorded[call] if call < len(recorded) else await _ask(session, brief, lines, setting, shown)
            )
            text = reply.text.rpartition("\n")[0] if reply.stop == "truncated" else reply.text
            if (edits := playbook_text.edits_in(text)) is not None:
                lines, understood = playbook_text.edited(lines, edits), True
        if not understood:
            cut = " The last was cut off at maxOutputTokens." * (reply.stop == "truncated")
            raise Rejected(f"No reply had a line that begins with ADD, EDIT, DELETE or NONE.{cut}")
        if lines == before:
            return brief.parent
        return {**brief.parent, INSTRUCTIONS: File("".join(f"{line}\n" for line in lines).encode())}


def _most_calls(limits: Limits) -> int:
    return min(CALLS, limits.reflection_calls)


async def _ask(
    session: Session, brief: Brief, lines: Sequence[str], setting: str, games: Sequence[str]
) -> Reply:
    for room in GAME_CHARACTERS:
        shown = games[: room // SHORTEST_GAME]
        each = fair_length([len(game) for game in shown], room)
        text = render(
            session.experiment.prompts["playbook"],
            setting=shortened(setting, room // 4),
            games="\n\n".join(shortened(game, each) for game in shown) or "(You are shown none.)",
            playbook=playbook_text.numbered(lines) or "(It is empty.)",
            room=max(0, playbook_text.MAX_CHARACTERS - playbook_text.length(lines)),
        )
        text += f"\n\nYour last attempt was rejected: {brief.latest_error}" if brief.latest_error else ""
        try:
            request = Request(SYSTEM, (), [Prompt((), text)], session.spec.seed)
            return (await session.caller.call(session.key, request)).reply
        except ContextOverflow as overflow:
            why = overflow
    raise BadInput(
        "ContextTooSmall", f"The playbook's shortest prompt and maxOutputTokens do not fit the context: {why}"
    )


def _read(feedback: Files, playbook: Sequence[str]) -> tuple[str, list[str]]:
    """What every game's opening said, and then each game without that, the worst first."""
    if "summary.json" not in feedback:
        return feedback["task.md"].data.decode(), []
    games = sorted(json.loads(feedback["summary.json"].data)["games"], key=lambda game: game["score"] or 0)
    traces = [_rows(feedback, game, "trace") for game in games]
    openings: list[list[str]] = [trace[0].get("prompt", "").splitlines() if trace else [] for trace in traces]
    spoken = [opening for opening in openings if opening] or [[]]
    common = set(spoken[0]).intersection(*spoken)
    setting = "\n".join(line for line in spoken[0] if line and line in common and line not in playbook)
    return setting, [
        _told(
            game, [line for line in opening if line not in common], trace, _rows(feedback, game, "feedback")
        )
        for game, opening, trace in zip(games, openings, traces, strict=True)
    ]


def _rows(feedback: Files, game: dict[str, Any], name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in feedback[f"games/{game['id']}/{name}.jsonl"].data.splitlines()]


def _told(
    game: dict[str, Any], opening: list[str], trace: list[dict[str, Any]], annotations: list[dict[str, Any]]
) -> str:
    lines = [f"## A game that scored {game['score']} ({game['forfeit'] or game['ending']})", *opening]
    for turn in trace:
        lines += [f"Player: {turn['text']}"] if turn.get("text") else []
        for call in turn.get("tool_calls", ()):
            arguments = " ".join(map(str, (call["arguments"] or {}).values()))
            lines.append(
                f"Player calls {call['tool']}: {arguments}\nResult: {shortened(call['output'] or '', 600)}"
            )
    stated = "\n".join(opening)
    for row in annotations:
        if row.get("label") != "ok":
            news = {
                name: value
                for name, value in row.items()
                if not (len(str(value)) > 20 and str(value) in stated)
            }
            lines.append(f"Feedback: {json.dumps(news, ensure_ascii=False)}")
    return "\n".join(lines)
