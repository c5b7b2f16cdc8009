"""`plasticity diagnose`."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from plasticity.api.splits import SPLITS
from plasticity.cli.options import format_option, open_lineage, writable_store_option
from plasticity.cli.output import counted, plain, print_object
from plasticity.cli.rates import print_rates
from plasticity.errors import Stalled

if TYPE_CHECKING:
    from plasticity.api.diagnosis import DiagnosisSpec

PAUSED = 3
_FIELDS = {
    "provider": "judge.provider",
    "model": "judge.name",
    "base_url": "judge.baseUrl",
    "max_output_tokens": "judge.maxOutputTokens",
    "reasoning_effort": "judge.reasoningEffort",
    "input_price": "judge.prices.input",
    "output_price": "judge.prices.output",
    "cache_read_price": "judge.prices.cacheRead",
    "cache_write_price": "judge.prices.cacheWrite",
    "max_usd": "budget.maxUsd",
    "sample": "sample",
    "split": "splits",
    "checkpoint": "checkpoints",
    "max_request_bytes": "maxRequestBytes",
    "settle": "settlements",
}
"""What each option sets, under `spec.diagnosis`."""
_OPTIONS = {field: f"--{name.replace('_', '-')}" for name, field in _FIELDS.items()} | {
    "judge.prices": "--input-price with --output-price",
    "judge.": "--settings ",
    "judge": "the judge",
}


@click.command()
@click.argument("name")
@writable_store_option
@format_option
@click.option(
    "--provider",
    required=True,
    type=click.Choice(["anthropic", "openai", "google", "openai-compatible"]),
    help="Whose API serves the judge.",
)
@click.option("--model", required=True, help="The provider's name for the judge.")
@click.option(
    "--base-url", help="Another endpoint. It is sent PLASTICITY_JUDGE_API_KEY or PLASTICITY_API_KEY."
)
@click.option("--input-price", type=float, help="USD per million tokens, in place of the list price.")
@click.option("--output-price", type=float, help="The same for output.")
@click.option("--cache-read-price", type=float, help="The same for tokens read from the cache.")
@click.option("--cache-write-price", type=float, help="The same for tokens written to it.")
@click.option("--max-output-tokens", type=int, help="One call's limit. By default the model's maximum.")
@click.option("--reasoning-effort", help="How hard the judge thinks. By default the provider's choice.")
@click.option("--settings", help="Any other fields of a manifest's model, such as '{temperature: 0}'.")
@click.option("--max-usd", type=float, help="The budget for all diagnosis of this lineage. It is required.")
@click.option("--sample", type=int, help="Games per checkpoint and split. By default all.")
@click.option(
    "--split",
    type=click.Choice(SPLITS),
    multiple=True,
    help="A split to label. Repeatable; by default train and id.",
)
@click.option(
    "--checkpoint", type=int, multiple=True, help="A checkpoint to label. Repeatable; by default all."
)
@click.option("--max-request-bytes", type=int, help="Longer requests are cut to this. By default 400,000.")
@click.option("--parallelism", type=click.IntRange(1, 1024), default=16, help="Games at once. By default 16.")
@click.option(
    "--retry-unlabelled", is_flag=True, help="Pay to try the games that were left unlabelled again."
)
@click.option(
    "--settle",
    type=(str, float),
    metavar="TIME USD",
    help="What was billed for the judges' unconfirmed calls up to a time in UTC.",
)
@click.option("--estimate", is_flag=True, help="Only estimate the cost. It needs no key and no budget.")
def diagnose(
    name: str, store: str, form: str, parallelism: int, retry_unlabelled: bool, estimate: bool, **asked: Any
) -> None:
    """Have a judge model label the failures in NAME's games, and the reuse of its artifacts.

    Run it again to resume. Exits with 0 when done, 1 on a failure, 2 on bad input, and 3 when paused, at
    the budget or by Ctrl-C.
    """
    import uvloop

    from plasticity.cli.live_status import diagnosis_line, watching
    from plasticity.diagnosis.cost_estimate import estimate_row
    from plasticity.diagnosis.diagnoser import Diagnoser, naming_the_judge
    from plasticity.local.api_keys import key_of
    from plasticity.local.signals import run_pausably
    from plasticity.store.diagnoses.stored import read_diagnoses

    lineage = open_lineage(store, name)
    name = lineage.keys.name
    with _naming_options(), naming_the_judge():
        # An estimate spends nothing, so any budget will do for it.
        spec = _spec(asked | ({"max_usd": 1.0} if estimate else {}))
        forecast, others = estimate_row(lineage, spec, retry_unlabelled)
        if others:
            click.echo(
                plain(f"Another judge, or other prompts or limits: labels by {others} are kept apart."),
                err=True,
            )
        if estimate:
            return print_object(forecast, form)
        said = "{judge} has {left} left: about {calls:,} calls and ${estimate_usd:,.2f}, by {basis}."
        click.echo(plain(said.format(left=counted(forecast["games"], "game"), **forecast)), err=True)
        diagnoser = Diagnoser(
            name,
            spec,
            lineage.store,
            api_key=key_of(spec.judge, "diagnosis.judge"),
            parallelism=parallelism,
            retry_unlabelled=retry_unlabelled,
        )
        with watching([name]) as displays:

            def watch() -> None:
                progress, notice = diagnoser.progress(), diagnoser.notice()
                displays[name].show(
                    diagnosis_line(name, progress) if progress else None, notice and _as_options(notice)
                )

            ending = uvloop.run(run_pausably(diagnoser.run(), diagnoser.pause, watch))
    progress = diagnoser.progress()
    assert progress
    print_rates(
        [(lineage, each) for each in read_diagnoses(lineage) if each.judge.id == progress.judge], form
    )
    click.echo(f"\n{diagnosis_line(name, progress)}", err=True)
    if ending != "complete":
        how = "at its budget. Raise --max-usd and run" if ending == "budget" else "on request. Run"
        click.echo(f"Paused {how} it again: no answered call is paid for twice.", err=True)
        raise SystemExit(PAUSED)
    click.echo(f"The figures: plasticity report {name} --store {shlex.quote(store)}", err=True)
    return None


def _spec(asked: dict[str, Any]) -> "DiagnosisSpec":
    """It is read as a manifest's is. An option wins over the same field in `--settings`."""
    from plasticity.api.diagnosis import DiagnosisSpec
    from plasticity.api.documents import merged
    from plasticity.api.manifest import read_mapping, read_part

    asked |= {name: sorted(set(asked[name])) or None for name in ("split", "checkpoint")}
    if asked["settle"]:
        asked["settle"] = [dict(zip(("through", "billedUsd"), asked["settle"], strict=True))]
    fields = {"judge": read_mapping(asked.pop("settings") or "{}", "--settings"), "budget": {}}
    for name, value in asked.items():
        if value is not None:
            for part in reversed(_FIELDS[name].split(".")):
                value = {part: value}
            fields = merged(fields, value)
    return read_part(DiagnosisSpec, fields, ("spec", "diagnosis"))


def _as_options(text: str) -> str:
    fields = "|".join(map(re.escape, _OPTIONS))
    text = re.sub(r", or spec\.diagnosis\.judge\.apiKeySecretRef on a cluster| Give \{input.*", "", text)
    text = re.sub(rf"spec\.diagnosis\.({fields})(\[\d+][.\w]*)?", lambda found: _OPTIONS[found[1]], text)
    return text.replace("baseUrl is", "--base-url is")


@contextmanager
def _naming_options() -> Iterator[None]:
    """Messages name the manifest's fields, which this command takes as options."""
    try:
        yield
    except Stalled as stall:
        stall.args = (_as_options(str(stall)),)
        raise
