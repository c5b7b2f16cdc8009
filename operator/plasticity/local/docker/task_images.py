"""The images that tasks run in, and the guest that is mounted into them."""

import asyncio
import io
import logging
import shlex
from collections.abc import Mapping
from typing import Any

from aiodocker import Docker, DockerError

from plasticity.local.docker.container import archive
from plasticity.sandbox.interface import BadImage, Image, Login, Recipe
from plasticity.sandbox.mounted_guest import GUEST_FOLDERS

_NAME = "plasticity-task"
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_LOG_CHARACTERS = 3000


async def task_image(engine: Docker, recipe: Recipe) -> Image:
    name = recipe.prebuilt or f"{_NAME}:{recipe.digest[:32]}"
    try:
        return _described(await engine.images.inspect(name))
    except DockerError as error:
        if error.status != 404:
            raise BadImage(f"The image {name} cannot be used: {error.message}") from None
    logging.getLogger(__name__).warning("Getting the image %s. Later runs reuse it.", name)
    said = ""
    try:
        async with asyncio.timeout(recipe.seconds):
            if recipe.prebuilt:
                tagged = ":" in name.rpartition("/")[2]  # Without a tag, the engine would pull them all.
                steps = engine.images.pull(name, tag=None if tagged else "latest", stream=True)
            else:
                context = io.BytesIO(await asyncio.to_thread(lambda: archive(recipe.files())))
                steps = engine.images.build(
                    fileobj=context, encoding="identity", tag=name, forcerm=True, stream=True, timeout=None
                )
            async for step in steps:
                said = (said + step.get("stream", ""))[-_LOG_CHARACTERS:]
        return _described(await engine.images.inspect(name))
    except DockerError as error:
        problem = str(error.message)
    except TimeoutError:
        problem = f"it took more than the {recipe.seconds:g} seconds of build_timeout_sec"
    verb = "pulled" if recipe.prebuilt else "built"
    raise BadImage(f"The image {name} could not be {verb}: {problem}\n{said}".strip())


def _described(about: Mapping[str, Any]) -> Image:
    config = about.get("Config") or {}
    variables = {name: value for name, _, value in (each.partition("=") for each in config.get("Env") or ())}
    login = Login(
        config.get("User") or "0", config.get("WorkingDir") or "/", {"PATH": _USUAL_PATH} | variables
    )
    kind, *words = (config.get("Healthcheck") or {}).get("Test") or ["NONE"]
    healthcheck = {"CMD": shlex.join(words), "CMD-SHELL": " ".join(words)}.get(kind)
    return Image(about["Id"], login, config.get("Entrypoint") or [], healthcheck)


async def guest_volumes(engine: Docker, sandbox_image: str) -> list[str]:
    """As `Binds`. They belong to a container that never runs, which is made once for each guest."""
    name = sandbox_image.replace(":", "-")
    settings: dict[str, Any] = {
        "Image": sandbox_image,
        "Cmd": ["never"],
        "Volumes": {folder: {} for folder in GUEST_FOLDERS},
    }
    while True:
        try:
            mounts = (await engine.containers.get(name))["Mounts"]
            return [f"{mount['Name']}:{GUEST_FOLDERS[mount['Destination']]}:ro" for mount in mounts]
        except DockerError as error:
            if error.status != 404:
                raise
        try:
            await engine.containers.create(settings, name=name)
        except DockerError as error:
            if error.status != 409:
                raise
            await asyncio.sleep(0.1)  # Another runner is filling them.
