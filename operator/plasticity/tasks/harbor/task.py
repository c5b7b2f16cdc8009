"""One task folder. Only its settings and hashes stay in memory; its files are read when they are needed."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from plasticity.errors import BadInput
from plasticity.files import Files
from plasticity.sandbox.interface import Image, Recipe
from plasticity.tasks.harbor import parts
from plasticity.tasks.harbor.config import Config, EnvironmentTable, read_config

FROZEN_IMAGES = ".plasticity-images.json"
"""In each task of a pushed set, by the digests of their recipes."""
_PARTS = {"environment": "", "tests": "test.sh", "solution": "solve.sh"}
"""Each with the script that is run from it."""
_CANARY = re.compile(r"\A([ \t]*(<!--.*canary.*-->|#.*canary.*)[ \t]*\n)*(\s*\n)?", re.IGNORECASE)


def hashed(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Place:
    """Where an agent works, or a grader of its own."""

    table: EnvironmentTable
    recipe: Recipe
    uploads_environment: bool
    """A prebuilt image without a Dockerfile gets `environment/` in its working folder."""
    holds_tests: bool = False


class Task:
    """Making one raises `ValueError` for a task that cannot be run as its author meant."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder
        self.config: Config = read_config(self._text("task.toml"))
        self.instruction = _CANARY.sub("", self._text("instruction.md")).strip()
        if not self.instruction:
            raise ValueError("instruction.md is empty")
        self._digests: dict[str, str] = {}
        paths: set[str] = set()
        for part, script in _PARTS.items():
            files = parts.read_part(folder, part)
            self._digests[part] = parts.digest_of(files)
            paths.update(f"{part}/{path}" for path in files)
            if script in files and files[script].data.partition(b"\n")[0].endswith(b"\r"):
                raise ValueError(f"{part}/{script} has Windows line ends, so it cannot run. Use LF")
        self.has_solution = "solution/solve.sh" in paths
        if composed := paths & {"environment/docker-compose.yaml", "tests/docker-compose.yaml"}:
            raise ValueError(f"{min(composed)}: tasks of several containers are not supported")
        frozen = self._text(FROZEN_IMAGES) if (folder / FROZEN_IMAGES).exists() else "{}"
        self._frozen = msgspec.json.decode(frozen, type=dict[str, Image])
        self.place = self._place(self.config.environment, paths)
        self.grader_place = self._grader_place(paths)
        self.recipes = [place.recipe for place in (self.place, self.grader_place) if place]
        if "tests/test.sh" not in paths and not (self.grader_place and self.grader_place.holds_tests):
            raise ValueError("tests/test.sh is missing")
        variables = sorted(self.config.environment.env.items()), sorted(self.config.verifier.env.items())
        self.identity = hashed(self.instruction, self.place.recipe.digest, self._digests["tests"], variables)
        """The same for a copy with another name, solution or limits."""
        self.mechanics = hashed(self._digests, self.config.model_dump(exclude_defaults=True))
        """All that a proof depends on."""
        self.digest = hashed(self.instruction, self.mechanics)

    def files(self, part: str) -> Files:
        try:
            if parts.digest_of(files := parts.read_part(self._folder, part)) == self._digests[part]:
                return files
        except (OSError, ValueError):
            pass
        raise BadInput("VersionChanged", f"{self._folder / part} has changed since the start. Put it back.")

    def all_files(self) -> Files:
        own = {
            name: parts.read_file(self._folder, self._folder / name)
            for name in ("task.toml", "instruction.md")
        }
        return own | {f"{part}/{path}": file for part in _PARTS for path, file in self.files(part).items()}

    def _text(self, name: str) -> str:
        data = parts.read_file(self._folder, self._folder / name).data
        try:
            return data.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeError:
            raise ValueError(f"{name} is not UTF-8") from None

    def _recipe(self, prebuilt: str | None, part: str, table: EnvironmentTable) -> Recipe:
        digest = hashlib.sha256(f"{prebuilt} {self._digests[part]}".encode()).hexdigest()
        frozen = self._frozen.get(digest)
        return Recipe(
            frozen.digest if frozen else prebuilt,
            digest,
            lambda: parts.build_context(self.files(part)),
            table.build_timeout_sec,
            frozen,
        )

    def _place(self, table: EnvironmentTable, paths: set[str]) -> Place:
        prebuilt, buildable = self.config.environment.docker_image, "environment/Dockerfile" in paths
        if not (prebuilt or buildable):
            raise ValueError("it needs environment/Dockerfile, or environment.docker_image in task.toml")
        return Place(table, self._recipe(prebuilt, "environment", table), uploads_environment=not buildable)

    def _grader_place(self, paths: set[str]) -> Place | None:
        own = self.config.verifier.environment
        if not (own or self.config.verifier.environment_mode == "separate"):
            return None
        table, prebuilt = own or self.config.environment, own.docker_image if own else None
        if prebuilt or "tests/Dockerfile" in paths:
            recipe = self._recipe(prebuilt, "tests", table)
            return Place(table, recipe, uploads_environment=False, holds_tests=True)
        return self._place(table, paths)
