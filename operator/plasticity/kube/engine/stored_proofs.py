"""Keeps a set's proofs in the store. An engine's cache ends with its pod, and a proof takes two more pods."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from plasticity.errors import Stalled
from plasticity.files import cache_folder
from plasticity.store.interface import Conflict, Store, StoreUnavailable

_LOOK_SECONDS = 1


@asynccontextmanager
async def stored_proofs(store: Store, prefix: str, has_begun: Callable[[], bool]) -> AsyncIterator[None]:
    """Fills the cache, and then stores what is added to it until the lineage has begun."""
    folder, stored = cache_folder() / "proofs", set[str]()

    def fetch() -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for key in store.keys(prefix):
            if (name := key.removeprefix(prefix)).isalnum() and (found := store.get(key)):
                (folder / name).write_bytes(found.data)
                stored.add(name)

    async def save() -> None:
        """A proof is written in one step of this loop, so none is read half done."""
        for name, data in [
            (file.name, file.read_bytes()) for file in folder.iterdir() if file.name not in stored
        ]:
            with suppress(StoreUnavailable):
                with suppress(Conflict):
                    await asyncio.to_thread(store.put, prefix + name, data, expected=None)
                stored.add(name)

    async def keep_saving() -> None:
        while not has_begun():
            await asyncio.sleep(_LOOK_SECONDS)
            await save()
        await save()

    try:
        await asyncio.to_thread(fetch)
    except StoreUnavailable as error:
        raise Stalled("StoreUnavailable", str(error)) from error
    saving = asyncio.create_task(keep_saving())
    try:
        yield
    finally:
        saving.cancel()
        await save()
