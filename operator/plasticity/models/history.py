"""A conversation as JSON. Earlier turns always come out the same, so a cache can hit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from plasticity.models.interface import Prompt, Reply, Request, Tool, ToolResult
from plasticity.models.safe_json import Json, well_formed

NO_NATIVE_CALL = "text-call-"
"""Begins the id of a call that the provider does not know of, whose result must go back as text."""
NOTE_RULE = "\n\n---\n"
"""Parts a tool's output from our own text, such as the budget line."""
LEAST_COUNTED = 0.95
"""Of an earlier count. A gateway's hosts frame the same conversation a little differently."""


class Said(NamedTuple):
    """A prompt as a provider is to see it."""

    results: list[ToolResult]
    text: str


def said_at(request: Request, index: int) -> Said:
    """Our text joins the last tool result. As a user's turn it makes many models drop their reasoning."""
    prompt, results, paragraphs = request.messages[index], [], []
    assert isinstance(prompt, Prompt)
    for result in prompt.results:
        text = well_formed(result.text) if result.text.strip() else "(no output)"
        if result.call.id.startswith(NO_NATIVE_CALL):
            paragraphs.append(f"Result of {result.call.name or 'the tool call'}:\n{text}")
        else:
            results.append(ToolResult(result.call, text))
    if prompt.text.strip():
        paragraphs.append(well_formed(prompt.text))
    text = "\n\n".join(paragraphs)
    if not (text and _is_all_results(request, index)):
        return Said(results, text)
    return Said([*results[:-1], ToolResult(results[-1].call, results[-1].text + NOTE_RULE + text)], "")


def _is_all_results(request: Request, index: int) -> bool:
    """Release 0.1.0 sent the text as a turn. Caches and signed thinking need those turns to stay so."""
    prompt, *answer = request.messages[index : index + 2]
    assert isinstance(prompt, Prompt)
    as_a_turn = any(isinstance(reply, Reply) and "noted" not in reply.native for reply in answer)
    return not as_a_turn and any(not r.call.id.startswith(NO_NATIVE_CALL) for r in prompt.results)


def counted_before(request: Request) -> int:
    """The most input that the server has counted in a beginning of this very request."""
    names, most = [tool.name for tool in request.tools], 0
    last = len(request.messages) - 1
    new_turn = not _is_all_results(request, last)
    for index in range(last - 1, 0, -2):
        reply, after_results = request.messages[index], _is_all_results(request, index - 1)
        assert isinstance(reply, Reply)
        # A user's turn lets the server drop the reasoning that it counted after results.
        if reply.native["tools"] != names or (new_turn and after_results):
            break
        if 0 < most < reply.usage.all_input * LEAST_COUNTED:
            break  # The fall after this count was let through, so a recount has shown it to be wrong.
        most, new_turn = max(most, reply.usage.all_input), new_turn or not after_results
    return most


def to_native(content: list[Json], tools: Sequence[Tool]) -> Json:
    return {"content": content, "tools": [tool.name for tool in tools], "noted": True}


def tools_changed(request: Request) -> bool:
    names = [tool.name for tool in request.tools]
    return any(isinstance(m, Reply) and m.native["tools"] != names for m in request.messages)


def schema_of(tool: Tool) -> Json:
    """It is never sent as strict: only some providers would then spare their models a kind of mistake."""
    names = [tool.parameter] if tool.parameter else []
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}


def encoded(
    request: Request,
    write_prompt: Callable[[Said], list[Json]],
    write_reply: Callable[[list[Json]], list[Json]],
) -> list[object]:
    """The provider's messages. Each is encoded once, and its bytes are kept for as long as it lives."""
    written: list[object] = []
    wire = write_prompt.__module__
    for index, message in enumerate(request.messages):
        if wire not in (kept := message.__dict__):
            if isinstance(message, Reply):
                items = write_reply(message.native["content"])
            else:
                items = write_prompt(said_at(request, index))
            kept[wire] = [msgspec.Raw(msgspec.json.encode(item)) for item in items]
        written += kept[wire]
    return written
