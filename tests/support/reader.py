"""Follows a page of the manual as its reader would, with a scripted server in place of each provider.

A shell block is run. A block that begins `# FILE` is saved, and one that begins `# change in FILE` is merged
into that file. Any other block only illustrates.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
KEY = "your-key"


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M)


def _merge(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: _merge(old.get(name), value) for name, value in new.items()}


class Reader:
    def __init__(self, folder, server, replicates=2, rounds=1):
        self.folder, self.server, self.replicates, self.rounds = folder, server, replicates, rounds
        for name in ("examples", "charts", "crds"):
            shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = inherited | {"PATH": path, "PLASTICITY_API_KEY": server.key}

    def follow(self, text, stand_ins=None):
        """Each pattern of `stand_ins` is replaced first. Returns all that was printed, on one line."""
        for pattern, replacement in (stand_ins or {}).items():
            text, found = re.subn(pattern, replacement, text, flags=re.M)
            assert found, f"the page no longer has {pattern}"
        said = []
        for language, body in blocks(text):
            if language == "sh":
                said += self._run(body).split()
            elif named := re.match(r"# (change in )?(\S+)\n", body):
                (path := self.folder / named[2]).parent.mkdir(exist_ok=True)
                if named[1]:
                    body = yaml.safe_dump(_merge(yaml.safe_load(path.read_text()), yaml.safe_load(body)))
                path.write_text(body)
        return " ".join(said)

    def _run(self, script):
        for path in (self.folder / name for name in re.findall(r"\S+\.yaml", script)):
            if path.exists() and "spec" in (manifest := yaml.safe_load(path.read_text())):
                self._cut_down(manifest)
                self._serve(manifest)
                path.write_text(yaml.safe_dump(manifest))
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}"
        return done.stdout

    def _cut_down(self, manifest):
        """Every size in which these tests differ from the pages."""
        spec, splits = manifest["spec"], {"train": 1, "id": 1, "ood": 0}
        if manifest["kind"] == "Study":
            spec["replicates"] = self.replicates
            spec, splits = spec["template"], {"train": 1}
        if spec.get("rounds", 8) > 2:
            spec["rounds"] = self.rounds
        environment = spec["environment"]
        if environment["preset"] == "problems":
            environment["train"] = {"games": 4}
        elif environment["preset"] != "tasks":
            environment |= {split: {"games": games} for split, games in splits.items()}
        if environment["preset"] == "hex":
            for split in splits:
                environment[split]["levels"] = [100]
        spec["sandbox"] = {"cpu": 0.2, "memory": "200Mi"}

    def _serve(self, part):
        if isinstance(part, dict) and part.get("provider", "baseline") != "baseline":
            part["baseUrl"] = self.server.model(part["provider"])["baseUrl"]
        elif isinstance(part, dict | list):
            for child in part.values() if isinstance(part, dict) else part:
                self._serve(child)
