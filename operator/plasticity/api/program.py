"""A program of the user's, which acts or learns inside a sandbox."""

import hashlib
import shlex
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from plasticity.api.resource import Resource

AGENT_PROVIDERS = {"claude-code": "anthropic", "codex": "openai"}
"""The coding agents that a manifest can name, and whose models each can drive."""
MAX_BYTES = 256 << 10
"""Of a program's command and files together. A Study holds one for each arm, in one Kubernetes object."""
_NAME_BYTES = 255


class ProgramSpec(Resource):
    command: list[Annotated[str, Field(max_length=16_384)]] = Field(min_length=1, max_length=64)
    """The executable and its arguments. They do not pass through a shell."""
    files: dict[str, Annotated[str, Field(max_length=MAX_BYTES)]] = Field(default={}, max_length=64)
    """The text of each file, by its path under /program. One that begins with `#!` is executable."""
    image: str | None = Field(default=None, pattern=r"^[a-zA-Z0-9][-a-zA-Z0-9._/:@]*$", max_length=500)
    """The container image to run it in, which must have Bash. Defaults to the usual sandbox."""

    @property
    def summary(self) -> dict[str, Any]:
        hashes = {
            path: hashlib.sha256(text.encode()).hexdigest() for path, text in sorted(self.files.items())
        }
        return {"command": shlex.join(self.command), "image": self.image, "file_sha256": hashes}

    @model_validator(mode="after")
    def _check_contents(self) -> Self:
        if not self.command[0] or any("\0" in word for word in self.command):
            raise ValueError("command must begin with an executable, and hold no NUL")
        for path in self.files:
            names = path.split("/")
            if {"", ".", ".."} & {*names} or not path.isprintable() or len(path.encode()) > _NAME_BYTES:
                raise ValueError(f"files: {path!r:.80} is not a plain path below /program, such as lib/a.py")
            if any(other.startswith(f"{path}/") for other in self.files):
                raise ValueError(f"files: {path} is both a file and a folder")
        if sum(len(text.encode()) for text in (*self.command, *self.files.values())) > MAX_BYTES:
            raise ValueError(f"command and files hold over {MAX_BYTES:,} bytes. Put the rest in an image")
        return self
