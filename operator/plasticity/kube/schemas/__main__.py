"""Writes the generated files below the current folder."""

from pathlib import Path

import yaml

from plasticity.kube.schemas.crds import definitions
from plasticity.kube.schemas.reference import manifest_page

_HEADER = "# Written by scripts/generate. Edit the models in operator/plasticity/api/ instead.\n"


def generated_files() -> dict[str, str]:
    crds = {
        f"crds/{crd['spec']['names']['plural']}.yaml": _HEADER
        + yaml.safe_dump(crd, sort_keys=False, width=110)
        for crd in definitions()
    }
    return crds | {"docs/reference/manifest.md": manifest_page()}


if __name__ == "__main__":
    for name, text in generated_files().items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
