"""A checkup of each model in a manifest."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from plasticity.api.lineage import Lineage
from plasticity.errors import BadInput
from plasticity.local.api_keys import keys_of
from plasticity.local.checkup import Checkup, Finding


class Checked(NamedTuple):
    lineage: str
    """The first that uses it."""
    field: str
    name: str
    findings: dict[str, Finding]
    usd: Decimal

    def rows(self) -> list[dict[str, Any]]:
        model = {"lineage": self.lineage, "field": self.field, "model": self.name}
        return [
            model | {"check": name, **finding._asdict(), "model_usd": self.usd}
            for name, finding in self.findings.items()
        ]


async def check_models(lineages: Sequence[Lineage]) -> list[Checked]:
    """A model that lineages share is tried once. Bad input in any is raised before a call is made."""
    checkups: dict[tuple[str, bool], tuple[str, str, Checkup]] = {}
    for lineage in lineages:
        name, spec = lineage.metadata.name, lineage.spec
        for path, model in spec.paid_models.items():
            judging = spec.diagnosis if path == "diagnosis.judge" else None
            key, budget = keys_of(spec)[path], (judging or spec).budget
            assert budget, "a paid model has one"
            with_tools = not judging and (path == "model" or spec.reflection.method != "playbook")
            try:
                checkup = Checkup(model, key, Decimal(str(budget.max_usd)), with_tools=with_tools)
            except BadInput as error:
                raise BadInput(error.reason, f"{name}: {_about(path, str(error))}") from None
            checkups.setdefault((model.model_dump_json(), with_tools), (name, path, checkup))
    return await asyncio.gather(*(_check(*each) for each in checkups.values()))


async def _check(lineage: str, path: str, checkup: Checkup) -> Checked:
    findings = {
        name: Finding(result, _about(path, detail))
        for name, (result, detail) in (await checkup.run()).items()
    }
    return Checked(lineage, f"spec.{path}", checkup.spec.name, findings, checkup.usd)


def _about(path: str, message: str) -> str:
    """The model layer calls every model `spec.model`."""
    return message.replace("spec.model", f"spec.{path}")
