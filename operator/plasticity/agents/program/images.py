"""A program's own image: frozen before anything is spent, and entered as its user."""

from collections.abc import Mapping
from typing import cast

from plasticity.api.lineage import LineageSpec
from plasticity.errors import BadInput
from plasticity.sandbox.agents import RELEASES
from plasticity.sandbox.guest.limits import WRITABLE
from plasticity.sandbox.interface import (
    BadImage,
    Image,
    Login,
    Machine,
    Recipe,
    Role,
    Sandbox,
    Sandboxes,
    TaskSandbox,
    UnsafeFiles,
)

PULL_SECONDS = 1800
STORAGE_BYTES = 2 << 30


async def program_images(spec: LineageSpec, sandboxes: Sandboxes) -> dict[str, Image]:
    """By role."""
    images = {}
    for role, program in spec.programs.items():
        try:
            if program.image:
                images[role] = await sandboxes.image(Recipe(program.image, program.image, dict, PULL_SECONDS))
        except BadImage as fault:
            raise BadInput("BadImage", f"spec.{role}.program.image: {fault}") from None
    return images


def program_versions(spec: LineageSpec, images: Mapping[str, Image]) -> dict[str, str]:
    pinned = {name: RELEASES[name].version for name in spec.coding_agents}
    return pinned | {f"{role}-image": image.digest for role, image in images.items()}


def machine_of(image: Image, spec: LineageSpec) -> Machine:
    return Machine(image.digest, spec.sandbox.cpu, spec.sandbox.memory_bytes, STORAGE_BYTES, image.login.user)


async def enter(sandbox: Sandbox, image: Image, role: Role) -> None:
    """It works in the same folder as without an image."""
    login = Login(image.login.user, WRITABLE[role][0], image.login.environment, owns_folder=True)
    try:
        await cast(TaskSandbox, sandbox).become(login)
    except UnsafeFiles as error:
        raise BadInput("BadImage", f"spec.{role}.program.image: {error}.") from None
