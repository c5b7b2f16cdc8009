"""`TaskSandbox` over a connection to the guest in a task's own image."""

from collections.abc import Sequence

import msgspec

from plasticity.sandbox import guest_replies
from plasticity.sandbox.client import GuestSandbox
from plasticity.sandbox.interface import Keep, Login, Rewards, SandboxRequest

_REWARDS_FRAME_BYTES = 1 << 20


class TaskGuest(GuestSandbox):
    def adopt(self, request: SandboxRequest) -> bool:
        self._connection.refusable |= {"become", "write", "admit_grader"}
        return super().adopt(request)

    async def become(self, login: Login) -> None:
        assert self._request.machine
        request = {"kind": "become", "storage_bytes": self._request.machine.storage_bytes}
        await self._connection.ask(request | msgspec.to_builtins(login), guest_replies.Done)

    async def has_processes(self, keep: Keep = "always") -> bool:
        reply, _ = await self._connection.ask({"kind": "company", "keep": keep}, guest_replies.Company)
        return reply.alive

    async def admit_grader(self, folders: Sequence[str], *, private: bool) -> None:
        request = {"kind": "admit_grader", "folders": list(folders), "private": private}
        await self._connection.ask(request, guest_replies.Done)

    async def describe(self) -> Login:
        """For a pod, whose image the engine cannot look into."""
        reply, _ = await self._connection.ask({"kind": "describe"}, guest_replies.Described)
        return reply.login

    async def launch(self, entrypoint: Sequence[str]) -> None:
        await self._connection.ask({"kind": "launch", "entrypoint": list(entrypoint)}, guest_replies.Done)

    async def rewards(self) -> Rewards:
        reply, _ = await self._connection.ask(
            {"kind": "rewards"}, guest_replies.RewardsFound, max_bytes=_REWARDS_FRAME_BYTES
        )
        return Rewards(reply.texts, reply.untouched)
