"""Finds an opponent's program, and says how to start it."""

import os
import shutil
from dataclasses import dataclass
from typing import Any

from plasticity.errors import BadInput

# An empty environment holds no key, and a session of its own keeps a terminal's Ctrl-C from the process.
# It still ends with us, when its input closes.
DETACHED: dict[str, Any] = {"env": {}, "start_new_session": True}


@dataclass(frozen=True)
class Program:
    title: str
    command: str
    """Also the name of its Debian package."""
    variable: str

    def find(self) -> str:
        if named := os.environ.get(self.variable):
            found = shutil.which(named)
            problem = f"{self.variable} names {named!r}, which is not an executable file"
        else:
            found = shutil.which(self.command) or shutil.which(self.command, path="/usr/games")
            problem = (
                f"This game needs {self.title}: run `apt-get install {self.command}`, or set {self.variable}"
            )
        if found is None:
            raise BadInput("EngineMissing", problem)
        return found

    def broken(self, cause: Exception) -> BadInput:
        problem = f"{self.find()} cannot play ({cause}). Set {self.variable} to one that can"
        return BadInput("EngineBroken", problem)
