"""Which sandbox pods the engine wants and holds, and what the operator has said of each."""

import asyncio
from collections.abc import Callable

from plasticity.errors import BadInput
from plasticity.kube.link import Ended, Grant, Pending, PodState, Want
from plasticity.sandbox.interface import SandboxLost

VERDICT_SECONDS = 20


class Grants:
    def __init__(self, announce: Callable[[], None]) -> None:
        self.wanted: dict[str, Want] = {}
        self.held: dict[str, str] = {}
        self.spares: set[str] = set()
        self._announce = announce
        self._states: dict[str, PodState] = {}
        self._inherited: set[str] | None = None
        self._linked = False
        self._heard = asyncio.Event()

    def hear(self, states: dict[str, PodState] | None) -> None:
        """None means that the operator is away."""
        self._linked = states is not None
        if states is not None:
            self._states = states
            if self._inherited is None:
                # An earlier engine's pods are held until the runner has had its chance to reattach them.
                self.held = {name: state.uid for name, state in states.items() if isinstance(state, Grant)}
                self._inherited = set(self.held)
        self._heard.set()
        self._heard = asyncio.Event()

    async def obtain(self, name: str, want: Want) -> Grant | Ended:
        """Waits for a new pod, which is held until it is released."""
        self.wanted[name] = want
        self._announce()
        try:
            while (state := self._states.get(name)) is None or isinstance(state, Pending):
                if state and state.refusal:
                    raise BadInput(state.refusal, state.why)
                await self._heard.wait()
            if isinstance(state, Grant):
                self.held[name] = state.uid
            return state
        finally:
            self.wanted.pop(name, None)
            self._announce()

    def pending(self, name: str) -> Pending:
        state = self._states.get(name)
        return state if isinstance(state, Pending) else Pending("")

    def image(self, name: str) -> str:
        if not isinstance(state := self._states.get(name), Grant):
            raise SandboxLost("The pod has ended.", explained=True)
        return state.image

    def promote(self, name: str) -> None:
        self.spares.discard(name)
        self._announce()

    def unclaimed(self) -> dict[str, Grant]:
        states = {name: self._states.get(name) for name in self._inherited or ()}
        return {name: state for name, state in states.items() if isinstance(state, Grant)}

    def inherit(self, name: str) -> Grant | None:
        if not self._inherited or name not in self._inherited:
            return None
        self._inherited.remove(name)
        if isinstance(state := self._states.get(name), Grant):
            return state
        self.release(name)
        return None

    def release(self, name: str) -> None:
        self.wanted.pop(name, None)
        self.held.pop(name, None)
        self.spares.discard(name)
        self._announce()

    def release_orphans(self) -> None:
        while self._inherited:
            self.release(self._inherited.pop())

    async def ending(self, name: str) -> Ended:
        while not isinstance(state := self._states.get(name), Ended):
            await self._heard.wait()
        return state

    async def verdict(self, name: str) -> Ended | None:
        """Why a silent pod ended, if it has. A score hangs on this, so it waits for an absent operator."""
        while not isinstance(state := self._states.get(name), Ended):
            try:
                async with asyncio.timeout(VERDICT_SECONDS if self._linked else None):
                    await self._news_of(name)
            except TimeoutError:
                return None
        return state

    async def _news_of(self, name: str) -> None:
        """Returns when the pod's state changes, or the operator comes or goes."""
        before = self._linked, self._states.get(name)
        while (self._linked, self._states.get(name)) == before:
            await self._heard.wait()
