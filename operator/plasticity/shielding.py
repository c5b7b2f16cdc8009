"""Work that goes on when whoever waits for it is cancelled."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def task_to_shield(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """It may fail with nobody left waiting, and Python would then print its traceback."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
