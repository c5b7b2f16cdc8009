"""Imported by the process that the tests' runners are forked from: start-up outlasts a small lineage."""

import gc
from functools import cache
from importlib import import_module

import botocore.session

from plasticity.api.lineage import Lineage, LineageSpec
from plasticity.api.study import Study
from plasticity.games.hex.rules import Position
from plasticity.games.hex.search import search

for name in (
    "tests.support.lab",
    "genai_prices.data",
    "pydantic_ai.profiles.anthropic",
    "scipy.special",
    "uvloop",
    "plasticity.agents.program.actor",
    "plasticity.api.manifest",
    "plasticity.cli.live_status",
    "plasticity.diagnosis.diagnoser",
    "plasticity.games.chess.environment",
    "plasticity.games.go.environment",
    "plasticity.games.hex.environment",
    "plasticity.games.nethack.environment",
    "plasticity.learning.program",
    "plasticity.local.docker.provider",
    "plasticity.local.run",
    "plasticity.local.signals",
    "plasticity.models.provider_model",
    "plasticity.models.relay.forwarder",
    "plasticity.models.wires.anthropic",
    "plasticity.models.wires.google",
    "plasticity.models.wires.openai",
    "plasticity.results.fits",
    "plasticity.results.studies",
    "plasticity.results.tables",
    "plasticity.store.locations",
    "plasticity.store.s3",
    "plasticity_analysis.fits",
):
    import_module(name)
for model in (Lineage, LineageSpec, Study):
    model.model_rebuild()
search(Position(), 10)
# Each of boto3's sessions would read these again.
botocore.session.create_loader = cache(botocore.session.create_loader)
loader = botocore.session.create_loader(None)
loader.load_data("endpoints")
for part in ("service-2", "endpoint-rule-set-1"):
    loader.load_service_model("s3", part)
gc.freeze()
