"""Puts a folder of tasks, with its images frozen, or a file of problems in a store."""

import asyncio
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from aiodocker import Docker
from msgspec.structs import replace

from plasticity.errors import BadInput
from plasticity.files import File, Files
from plasticity.local.docker.container import ENGINE_FAILURES, connect
from plasticity.local.docker.task_images import task_image
from plasticity.local.trial import Unavailable
from plasticity.sandbox.interface import BadImage, Image, Recipe
from plasticity.store.interface import Store
from plasticity.store.sets import Form, put_set, set_folder
from plasticity.tasks.harbor.task import FROZEN_IMAGES, Task
from plasticity.tasks.harbor.task_set import TaskOptions
from plasticity.tasks.problems.rows import MOST_BYTES

UNPUBLISHED = "localhost/plasticity-task"
_TASKS = Form("tasks", "folder", "tasks")


def push_problems(store: Store, name: str, file: Path) -> None:
    if file.stat().st_size > MOST_BYTES:
        raise BadInput("InvalidArguments", f"{file} is over {MOST_BYTES >> 20} MiB.")
    put_set(store, name, Form("problems", "file", name), [{name: File(file.read_bytes())}])


async def push_tasks(
    store: Store, name: str, folder: Path, exclude: Sequence[str], registry: str | None
) -> list[dict[str, Any]]:
    """Returns a row for each image of each task."""
    if registry and not re.fullmatch(r"([\w.-]+(:\d+)?/)?[a-z0-9][-a-z0-9._/]*", registry):
        raise BadInput("InvalidArguments", "--registry is a repository with no tag, such as host/lab/tasks.")
    store.get(f"{set_folder(name)}index.json")  # A bad name or store shows before the builds.
    tasks, faults = TaskOptions(folder=str(folder), exclude=list(exclude)).read()
    images: dict[str, Image] = {}
    try:
        async with connect() as engine:
            for task in () if faults else tasks:
                try:
                    for recipe in task.recipes:
                        if recipe.digest not in images:
                            images[recipe.digest] = await _frozen(engine, recipe, registry)
                except BadImage as fault:
                    faults[task.name] = str(fault)
    except ENGINE_FAILURES as error:
        raise Unavailable(f"The engine failed: {error}") from None
    if faults or not tasks:
        listed = "".join(f"\n  {name}: {fault}" for name, fault in faults.items())
        raise BadInput("InvalidTask", f"Nothing was pushed. Mend each task, or --exclude only those.{listed}")
    put_set(store, name, _TASKS, (_packed(task, images) for task in tasks))
    return [
        {"task": task.name, "image": image}
        for task in tasks
        for image in dict.fromkeys(images[recipe.digest].digest for recipe in task.recipes)
    ]


def _packed(task: Task, images: dict[str, Image]) -> Files:
    own = {recipe.digest: images[recipe.digest] for recipe in task.recipes}
    files = {**task.all_files(), FROZEN_IMAGES: File(msgspec.json.encode(own))}
    return {f"{_TASKS.entry}/{task.name}/{path}": file for path, file in files.items()}


async def _frozen(engine: Docker, recipe: Recipe, registry: str | None) -> Image:
    """Named by a registry's digest. An image that is in no registry has its own digest for a tag."""
    image = await task_image(engine, recipe)
    repository, tag = registry or UNPUBLISHED, image.digest.removeprefix("sha256:")
    await engine.images.tag(image.digest, repository, tag=tag)
    if registry:
        await asyncio.to_thread(_publish, f"{registry}:{tag}")
    wanted = _last_word(registry or recipe.prebuilt or "")
    names = (await engine.images.inspect(image.digest)).get("RepoDigests") or []
    pullable = sorted(
        (name for name in names if _last_word(name) == wanted),
        key=lambda name: not name.startswith(f"{repository}@"),
    )
    return replace(image, digest=pullable[0] if pullable else f"{repository}:{tag}")


def _last_word(image: str) -> str:
    """An engine may shorten or lengthen the rest of a name."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _publish(image: str) -> None:
    """Through the command, which alone knows the user's logins."""
    try:
        subprocess.run(["docker", "push", "--", image], capture_output=True, text=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", "There is no `docker` on PATH.").strip()
        raise BadInput("PushFailed", f"--registry: {image} could not be pushed. {said}") from None
