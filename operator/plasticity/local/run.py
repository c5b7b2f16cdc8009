"""Runs a lineage on this machine."""

import os
import resource

from plasticity.api.lineage import Lineage, ModelSpec
from plasticity.diagnosis.following import DiagnosingRunner
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.local.signals import run_pausably
from plasticity.models.providers import key_variable
from plasticity.protocol.progress import Ending, Watcher
from plasticity.store.interface import Store


async def run_locally(lineage: Lineage, store: Store, watcher: Watcher) -> Ending:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # Each game holds several.
    variable = key_variable(lineage.spec.model)
    api_key = os.environ.get(variable) if variable else None
    sandboxes = BubblewrapSandboxes(lineage.spec.sandbox, lineage.spec.agent)
    judge_key = key_of_judge(lineage.spec.diagnosis.judge) if lineage.spec.diagnosis else None
    runner = DiagnosingRunner(lineage, store, sandboxes, api_key=api_key, judge_key=judge_key)
    return await run_pausably(
        runner.run(),
        pause=lambda: runner.adjust(lineage.spec.model_copy(update={"suspend": True})),
        watch=lambda: watcher(runner.progress(), runner.notice()),
    )


def key_of_judge(judge: ModelSpec) -> str | None:
    """A variable of its own comes first, for a judge and a player that each have a `baseUrl` and a key."""
    own = os.environ.get("PLASTICITY_JUDGE_API_KEY") if judge.base_url else None
    return own or os.environ.get(key_variable(judge) or "")
