"""The sandbox's image, which the engine builds once for each version of the guest."""

import asyncio
import hashlib
import logging
import os
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from aiodocker import Docker, DockerError

from plasticity.local.trial import Unavailable
from plasticity.sandbox import guest, root

BASE_VARIABLE = "PLASTICITY_SANDBOX_BASE"
_BASE = "debian:bookworm-slim"
_NAME = "plasticity-sandbox"


def _sources() -> dict[str, Path]:
    sources = {"Dockerfile": Path(__file__).with_name("Containerfile"), "source/root.py": Path(root.__file__)}
    modules = sorted(Path(guest.__file__).parent.glob("*.py"))
    return sources | {f"source/guest/{module.name}": module for module in modules}


def _write_context(file: IO[bytes], agents: Sequence[Path]) -> None:
    with tarfile.open(fileobj=file, mode="w", dereference=True) as context:
        for name, path in _sources().items():
            context.add(path, name)
        folder = tarfile.TarInfo("agents")
        folder.type, folder.mode = tarfile.DIRTYPE, 0o755
        context.addfile(folder)
        for agent in agents:
            context.add(agent, f"agents/{agent.name}")
    file.seek(0)


async def sandbox_image(engine: Docker, agents: Sequence[Path]) -> str:
    """Its name. `agents` are the folders of the coding agents that it must hold."""
    base = os.environ.get(BASE_VARIABLE) or _BASE
    digest = hashlib.sha256(b"\0".join([base.encode(), *map(Path.read_bytes, _sources().values())]))
    name = f"{_NAME}:{digest.hexdigest()[:16]}" + "".join(f"-{agent.name}" for agent in agents)
    try:
        await engine.images.inspect(name)
    except DockerError as error:
        if error.status != 404:
            raise
        await _build(engine, name, base, agents)
    return name


async def _build(engine: Docker, name: str, base: str, agents: Sequence[Path]) -> None:
    logging.getLogger(__name__).warning("Building the image %s from %s. Later runs reuse it.", name, base)
    said = ""
    with tempfile.TemporaryFile() as context:
        await asyncio.to_thread(_write_context, context, agents)
        steps = engine.images.build(
            fileobj=context,
            encoding="identity",
            tag=name,
            buildargs={"BASE": base},
            forcerm=True,
            stream=True,
        )
        try:
            async for step in steps:
                said = (said + step.get("stream", ""))[-600:]
        except DockerError as error:
            raise Unavailable(
                f"The sandbox's image could not be built from {base}: {error.message}\n{said.strip()}\n"
                f"If the engine cannot reach that image or Debian's packages, set {BASE_VARIABLE} to "
                "an image that it can, with glibc and Python 3.11 or later."
            ) from None
