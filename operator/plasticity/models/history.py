"""A conversation as pydantic-ai's messages. Earlier turns always come out the same, so a cache can hit."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    CachePoint,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from plasticity.models.interface import Prompt, Reply, Request, Tool

RESPONSE = TypeAdapter(ModelResponse)
NO_NATIVE_CALL = "text-call-"
"""Begins the id of a call that the provider does not know of, whose result must go back as text."""


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot carry, and joins pairs that a stream split."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_native(response: ModelResponse, tools: Sequence[Tool]) -> dict[str, Any]:
    kept = {"parts", "model_name", "provider_name", "provider_url", "provider_response_id"}
    message = RESPONSE.dump_python(response, mode="json", include=kept, exclude_none=True)
    return {"message": message, "tools": [tool.name for tool in tools]}


def tools_changed(request: Request) -> bool:
    names = [tool.name for tool in request.tools]
    return any(isinstance(m, Reply) and m.native and m.native["tools"] != names for m in request.messages)


def to_messages(request: Request, *, mark_cache: bool) -> list[ModelMessage]:
    # A cache looks only 20 blocks back from a mark, and parallel calls can add more. So mark the prompt
    # that ended the last request too.
    marked = (len(request.messages) - 1, len(request.messages) - 3) if mark_cache else ()
    return [
        _response(message) if isinstance(message, Reply) else _request(message, index in marked)
        for index, message in enumerate(request.messages)
    ]


def to_definition(tool: Tool) -> ToolDefinition:
    names = [tool.parameter] if tool.parameter else []
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    # Strict decoding exists at some providers only, and would spare their models a kind of mistake.
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )


def _response(reply: Reply) -> ModelResponse:
    if reply.native is None:
        return ModelResponse([TextPart(reply.text)])
    return RESPONSE.validate_python(reply.native["message"])


def _request(prompt: Prompt, marked: bool) -> ModelRequest:
    parts: list[ModelRequestPart] = []
    paragraphs = []
    for result in prompt.results:
        text = well_formed(result.text) if result.text.strip() else "(no output)"
        if result.call.id.startswith(NO_NATIVE_CALL):
            paragraphs.append(f"Result of {result.call.name or 'the tool call'}:\n{text}")
        else:
            parts.append(ToolReturnPart(result.call.name, text, result.call.id))
    if prompt.text.strip():
        paragraphs.append(well_formed(prompt.text))
    text = "\n\n".join(paragraphs)
    if marked:
        parts.append(UserPromptPart([text, CachePoint()] if text else [CachePoint()]))
    elif text:
        parts.append(UserPromptPart(text))
    return ModelRequest(parts)
