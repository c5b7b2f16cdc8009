"""Keeps a second runner from pushing out a live one. This is courtesy; the journal's fence is the safety."""

import asyncio
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from plasticity.errors import Stalled
from plasticity.store.interface import Conflict, Stored
from plasticity.store.patient_store import PatientStore

RENEW_SECONDS = 10
EXPIRY_SECONDS = 30
CLOCK_SKEW_SECONDS = 300


class TakenOver(Stalled):
    def __init__(self) -> None:
        super().__init__("TakenOver", "Another runner took this lineage over, so this one has stopped.")


class Holder(Struct, frozen=True):
    seat: str | None
    host: str
    machine: str
    """Equal for processes that can see each other."""
    pid: int
    process_started: float
    renewed: float
    released: bool = False


def _machine() -> str:
    if sys.platform != "linux":  # Only there may one system hold several sets of processes.
        return f"{socket.gethostname()}/{psutil.boot_time():.0f}"
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{os.stat('/proc/self/ns/pid').st_ino}"


def this_process(seat: str | None = None) -> Holder:
    return Holder(
        seat, socket.gethostname(), _machine(), os.getpid(), psutil.Process().create_time(), time.time()
    )


def holder_in(lease: Stored | None) -> Holder | None:
    """A torn lease is held by no one."""
    with suppress(DecodeError, UnicodeDecodeError):
        return json.decode(lease.data, type=Holder) if lease else None
    return None


def is_dead(holder: Holder) -> bool:
    """False also where it cannot be seen from here."""
    return holder.machine == _machine() and not _alive(holder)


def is_at_work(holder: Holder, silence: float) -> bool:
    """As far as can be told at once. `silence` is how many seconds it may go without renewing."""
    return not (holder.released or is_dead(holder)) and time.time() - holder.renewed < silence


def _alive(holder: Holder) -> bool:
    try:
        process = psutil.Process(holder.pid)
        return abs(process.create_time() - holder.process_started) < 2 and process.status() != "zombie"
    except psutil.NoSuchProcess:
        return False


class Lease:
    def __init__(self, store: PatientStore, key: str, seat: str | None) -> None:
        self._store, self._key = store, key
        self._me = this_process(seat)
        self._version: str | None = None

    async def __aenter__(self) -> None:
        await self.acquire()

    async def __aexit__(self, *_: object) -> None:
        await self.release()

    async def acquire(self) -> None:
        stored = await self._store.do(lambda: self._store.store.get(self._key))
        self._version = stored.version if stored else None
        holder = holder_in(stored)
        with suppress(Conflict):
            if holder is None or await self._vacant(holder):
                return await self._write()
        where = f" (process {holder.pid} on {holder.host})" if holder else ""
        raise Stalled("AlreadyRunning", f"Another runner is working on this lineage{where}. Stop it first.")

    async def renew(self) -> None:
        if time.time() - self._me.renewed >= RENEW_SECONDS:
            try:
                await self._write()
            except Conflict:
                raise TakenOver from None

    async def release(self) -> None:
        self._me = replace(self._me, released=True)
        with suppress(Conflict):
            await self._write()

    async def _vacant(self, holder: Holder) -> bool:
        if holder.released or (holder.seat is not None and holder.seat == self._me.seat):
            return True
        if holder.machine == self._me.machine:
            return not _alive(holder)
        if time.time() - holder.renewed < CLOCK_SKEW_SECONDS:
            # If the holder renews meanwhile, our conditional write fails.
            self._store.trouble = (
                f"Waiting {EXPIRY_SECONDS} s to see if the runner on {holder.host} is alive."
            )
            await asyncio.sleep(EXPIRY_SECONDS)
        return True

    async def _write(self) -> None:
        self._me = replace(self._me, renewed=time.time())
        self._version = await self._store.put(self._key, json.encode(self._me), expected=self._version)
