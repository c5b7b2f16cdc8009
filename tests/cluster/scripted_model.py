"""A model whose every answer follows from its conversation, and whose calls a test can hold in flight.

Its moves depend on a file in /session, a global of the interpreter and a tool of the inventory. So a game
that lost any of the three goes differently.
"""

import asyncio
import json
import os

from tests.cluster.kubectl import until
from tests.support.model_server import Answer, Call, ModelServer

TOOL = "/workspace/inventory/tools/pick.py"

_APIS = {
    "submit_action": ('game_api["get_legal_actions"]', 'game_api["submit_action"]', 2),
    "submit_move": ('board_api["get_legal_moves"]', 'board_api["submit_move"]', 1000),
}
_FAILURE = {
    "id": "FM-0001",
    "description": "Poor moves.",
    "status": "active",
    "trajectory_ids": ["checkpoint_000_train_000"],
}
_ARTIFACT = {
    "id": "AR-0001",
    "description": "Picks a move.",
    "kind": "tool",
    "paths": ["tools/pick.py"],
    "entrypoints": ["tools/pick.py:pick"],
    "failure_mode_ids": ["FM-0001"],
    "status": "active",
}
_REFLECTION = [
    f"mkdir -p {os.path.dirname(TOOL)};"
    f" echo 'def pick(moves, n): return moves[-1 - n % len(moves)]' >> {TOOL}",
    f"echo '{json.dumps({'schema_version': 'failure_modes.v1', 'failure_modes': [_FAILURE]})}'"
    " > /workspace/inventory/tracking/failure_modes.json",
    f"echo '{json.dumps({'schema_version': 'artifacts.v1', 'artifacts': [_ARTIFACT]})}'"
    " > /workspace/inventory/tracking/artifacts.json",
]


def hex_games(train=1, held_out=0):
    splits = {"train": train, "id": held_out, "ood": 0}
    return {"preset": "hex"} | {split: {"games": games, "levels": [1]} for split, games in splits.items()}


def bash(command):
    return Answer(calls=[Call("bash", {"command": command})])


def python(code):
    return Answer(calls=[Call("python", {"code": code})])


def play(conversation, call):
    legal, submit, moves_at_once = next(_APIS[tool] for tool in conversation.tools if tool in _APIS)
    seen = "".join(result.text for result in conversation.turns[-1].results)
    if call == 0:
        return bash(f"echo stride=7 > /session/notes; test -e {TOOL} && echo equipped")
    if call == 1:
        plain = "def pick(moves, n): return moves[n % len(moves)]"
        return python("count = 0\n" + (f"load_python({TOOL!r})" if "equipped" in seen else plain))
    if call % 2 == 0:
        return bash("cat /session/notes")
    return python(
        f"for _ in range({moves_at_once}):\n"
        f"    if {legal}():\n"
        f"        count += {7 if 'stride=7' in seen else 1}\n"
        f"        {submit}(pick(sorted({legal}()), count))"
    )


def reflect(_, call):
    return bash(_REFLECTION[call]) if call < len(_REFLECTION) else Answer("Done.")


class ScriptedModel(ModelServer):
    def __init__(self, host, actor=play, reflection=reflect, **options):
        super().__init__(self._answer, host=host, **options)
        self._scripts = {"actor": actor, "reflection": reflection}
        self._holding = None
        self._held = set()

    def spec(self, namespace, secret="model", **fields):
        """A manifest's `spec.model`, with its Secret in place."""
        return namespace.key(secret, f"{self.key}\n", self.model("openai-compatible", **fields))

    def hold(self, role, from_call=0):
        self._holding = role, from_call

    def wait_for_held(self, count=1):
        until(lambda: len(self._held) >= count)

    def answer_held(self):
        """Later calls are still held."""
        self._held.clear()

    def release(self):
        self._holding = None
        self.answer_held()

    async def _answer(self, conversation):
        role = "reflection" if conversation.tools in (["bash"], []) else "actor"
        call, ticket = len(conversation.turns) // 2, object()
        if self._holding and role == self._holding[0] and call >= self._holding[1]:
            self._held.add(ticket)
            try:
                while ticket in self._held:
                    await asyncio.sleep(0.02)
            finally:
                self._held.discard(ticket)
        return self._scripts[role](conversation, call)
