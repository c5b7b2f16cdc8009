"""An episode in ATIF, the Agent Trajectory Interchange Format that Harbor's tools read."""

from collections.abc import Iterator, Sequence

from plasticity.models.interface import Usage
from plasticity.results.tables import Row, events_of
from plasticity.store.bookings import as_priced, ledger_of
from plasticity.store.events import Ended, Event, Replied
from plasticity.store.follower import Follower
from plasticity.store.reader import StoredLineage
from plasticity.store.records import GameResult
from plasticity.store.transcript import Turn, printed_in, transcript_of

SCHEMA_VERSION = "ATIF-v1.7"
NOTES = (
    "The totals are the episode's ledger. It also has calls that are no step: those that were lost, set "
    "aside, or made before the episode had to begin again."
)


def trajectory(lineage: StoredLineage, episode: str) -> Row:
    (follower := Follower(lineage)).refresh()
    events, experiment = as_priced(events_of(follower, episode)), lineage.head.experiment
    spec, reflects = experiment.spec, "_reflection_" in episode
    agent = spec.agent_of("reflection" if reflects else "actor")
    # A user's program and the playbook have system prompts of their own.
    own = agent == "program" or (reflects and spec.reflection.method != "paper")
    system = [] if own else [experiment.prompts["system"]]
    printed = [{"by": who, "text": text} for who, text in printed_in(events) if text]
    steps = [*({"source": "system", "message": text} for text in system), *_steps(events)]
    ledger = ledger_of(events)
    total = _metrics(sum((line.usage for line in ledger), Usage()), float(sum(line.usd for line in ledger)))
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": f"{experiment.name}/{episode}",
        "agent": {
            "name": f"plasticity-{agent}",
            "version": experiment.release,
            "model_name": next((step["model_name"] for step in steps if "model_name" in step), None),
        },
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "notes": NOTES,
        "final_metrics": {f"total_{name}": value for name, value in (total | {"steps": len(steps)}).items()},
        "extra": {"environment": experiment.task, **_result(events[-1] if events else None)}
        | ({"printed": printed} if printed else {}),
    }


def _steps(events: Sequence[Event]) -> Iterator[Row]:
    costs = {
        id(each.reply): float(each.usd) for each in events if isinstance(each, Replied) and not each.unpriced
    }
    for earlier, turn in enumerate(transcript_of(events).turns):
        if turn.prompt:
            restart = {"extra": {"new_context": True}} if earlier and turn.fresh else {}
            yield {"source": "user", "message": turn.prompt, **restart}
        yield _agent_step(turn, costs.get(id(turn.reply)))


def _agent_step(turn: Turn, usd: float | None) -> Row:
    reply = turn.reply
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments or {}}
        | ({"extra": {"unreadable_arguments": True}} if call.arguments is None else {})
        for call in reply.calls
    ]
    results = [
        {"source_call_id": step.call.id, "content": step.ran.output.text} for step in turn.steps if step.ran
    ]
    optional = {
        "reasoning_content": reply.reasoning,
        "tool_calls": calls,
        "observation": results and {"results": results},
    }
    return {
        "source": "agent",
        "model_name": reply.model,
        "message": reply.text,
        **{name: value for name, value in optional.items() if value},
        "metrics": _metrics(reply.usage, usd),
    }


def _metrics(usage: Usage, usd: float | None) -> Row:
    return {
        "prompt_tokens": usage.all_input,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
        "cost_usd": usd,
    }


def _result(last: Event | None) -> Row:
    if not isinstance(last, Ended):
        return {"finished": False}
    if not isinstance(result := last.result, GameResult):
        return {"finished": True, "error": result.error}
    score = result.score if result.graded else None
    return {
        "finished": True,
        "task": result.task,
        "score": score,
        "ending": result.ending,
        "forfeit": result.forfeit,
    }
