"""The Gemini API."""

from tests.support.model_server.conversation import Call, Conversation, Result, halves, require, text_of
from tests.support.model_server.exchange import Asked

PATH = "/v1beta/models/{model}:streamGenerateContent"
KEY_HEADER = "x-goog-api-key"
PING = None
ERRORS = {
    "invalid": (400, "INVALID_ARGUMENT", ""),
    "bad-key": (400, "INVALID_ARGUMENT", "API key not valid. (API_KEY_INVALID)"),
    "unknown-model": (404, "NOT_FOUND", "The model is not found for API version v1beta."),
    "empty-account": (429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
    "overflow": (400, "INVALID_ARGUMENT", "The input token count (1048577) exceeds the maximum number."),
    "rate-limit": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan."),
    "server-error": (500, "INTERNAL", "An internal error has occurred."),
    "overloaded": (503, "UNAVAILABLE", "The model is overloaded."),
}


def error(status, code, message):
    return {"error": {"code": status, "message": message, "status": code}}


def read(body, headers):
    tools, system = body.get("tools", []), body.get("systemInstruction", {})
    names = [function["name"] for tool in tools for function in tool["functionDeclarations"]]
    conversation = Conversation(text_of(system.get("parts")), names)
    for content in body["contents"]:
        require(content["parts"], "contents.parts must not be empty")
        turn = conversation.turn({"user": "user", "model": "assistant"}[content["role"]])
        answers = [part for part in content["parts"] if "functionResponse" in part]
        require(not (answers and (turn.results or turn.text)), "function responses must come together, first")
        for part in content["parts"]:
            if call := part.get("functionCall"):
                if not turn.calls:
                    turn.signature = part.get("thoughtSignature", "")
                turn.calls.append(Call(call["name"], dict(call["args"]), call["id"]))
            elif result := part.get("functionResponse"):
                (text,) = result["response"].values()
                turn.results.append(
                    Result(result.get("id") or conversation.turns[-2].calls[len(turn.results)].id, text)
                )
            elif part.get("thought"):
                turn.reasoning += part["text"]
            else:
                turn.text += part["text"]
    return Asked(
        conversation, [tools, system, *body["contents"]], body["generationConfig"]["maxOutputTokens"]
    )


def events(said):
    answer, tokens = said.answer, said.tokens

    def chunk(parts, usage, **candidate):
        candidates = [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}]
        head = {"modelVersion": said.model, "responseId": said.id}
        return {**head, "candidates": candidates, **({"usageMetadata": usage} if tokens else {})}

    early = tokens and {"promptTokenCount": tokens.prompt, "totalTokenCount": tokens.prompt}
    yield from (chunk([{"text": half, "thought": True}], early) for half in halves(answer.reasoning))
    yield from (chunk([{"text": half}], early) for half in halves(answer.text))
    # Arguments travel parsed, so a call that does not parse never leaves the provider.
    calls = [call for call in answer.calls if isinstance(call.arguments, dict)]
    parts = [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in calls]
    parts = parts or [{"text": ""}]
    if answer.reasoning:
        parts[0]["thoughtSignature"] = said.signature
    yield chunk(parts, early)
    done = "STOP" if calls == answer.calls else "MALFORMED_FUNCTION_CALL"
    usage = tokens and {
        "promptTokenCount": tokens.prompt,
        "cachedContentTokenCount": tokens.read,
        "candidatesTokenCount": tokens.answer,
        "thoughtsTokenCount": tokens.thought,
        "totalTokenCount": tokens.prompt + tokens.output,
        "serviceTier": said.tier or "standard",
    }
    stop = {"done": done, "truncated": "MAX_TOKENS", "refused": "SAFETY"}[answer.stop]
    yield chunk([{"text": ""}], usage, finishReason=stop)
