"""Writes the manual's page of commands from their own help."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from plasticity.cli.main import main

PATH = "docs/reference/commands.md"
_SHARED = ("store", "namespace", "form", "prices", "judges")
_PAGE = """\
<!-- Written by scripts/generate. Edit the commands' help, or scripts/commands_page.py, instead. -->
# Commands

In a clone, `scripts/setup` installs `plasticity`, and `source .venv/bin/activate` puts it on your path.
To install it in another Python environment, run `pip install git+file:///PATH/TO/CLONE` there, or \
`pip install` the wheel that `uv build --wheel` writes to `dist/`. You then install \
[bubblewrap or Docker](sandbox.md#bubblewrap-or-docker) yourself.

A `NAME` is a lineage's name, a Study's name for all its lineages, or a quoted glob such as `'pilot-*'`.
A command that takes `NAME…` stacks the rows of them all.

| exit code | means |
|---|---|
| 0 | done |
| 1 | it failed or stalled, or a check found a problem |
| 2 | bad input, such as a manifest, an argument or a key |
| 3 | paused: at the budget, by `suspend`, or by Ctrl-C |

## Shared options

| option | means |
|---|---|
| `--store` | The records: a folder or `s3://bucket/prefix`. By default `$PLASTICITY_STORE` or `./runs`. |
| `-n`, `--namespace` | Read a cluster's records instead, through `kubectl`. Not for `run` or `diagnose`. |
| `--format` | `table` rounds, and leaves out wide columns. `csv` and `json` have every column, and exact \
dollars. `latex` prints a `tabular` that needs `booktabs`. |
| `--prices` | [Price the tokens otherwise](money.md#other-prices). One lineage is as `billed` by default, \
and a comparison has [one price for each model](statistics.md#prices-in-a-comparison). |
| `--judge` | Whose labels to read, by id or model, where [several judges](diagnosis.md#several-judges) have \
diagnosed a lineage. |

## Columns

Rows carry their `lineage`, `model`, `environment` and `seed`. [Statistics](statistics.md) explains the \
columns of `fit` and `compare`, and [Diagnosis](diagnosis.md#rates) those of `rates`.

| command | columns |
|---|---|
| `list` | `state, checkpoint, rounds, spend_usd, started` |
| `results` | `checkpoint, split, games, wins, draws, losses, score, learning_cost_usd, learning_tokens, \
forfeits, repeats` |
| `games` | `id, checkpoint, split, level, side, score, forfeit, ending, moves, calls, cost_usd, \
cpu_seconds, tool_seconds, inexact_resumes` |
| `ledger` | `episode, checkpoint, phase, call, account, sent_at, usd, role, flex`, and each kind of tokens |
| `costs` | `train, reflection, evaluation, diagnosis, discarded, total, unconfirmed` |
| `reuse` | `checkpoint, split, decisions, reused, incomplete` |

- In `games`, `seed` is the game's own and `lineage_seed` the lineage's. Tasks add `task`.
- `cpu_seconds` is the CPU that a game's tools got, and `tool_seconds` the time that they took.
- `games` also has the splits `gate` and `trial`, which are in no score.
- In `ledger`, `model` is the one that was called.
- For one lineage, the JSON of `costs` is an object and not a list.
- Fractional scores add `score_sd` to `results`, and games with no reward add `ungraded`.
- `repeats` counts held-out games that repeat an earlier training game move for move.
- NetHack adds `median` and `maximum` to `results`, and `depth, experience, actions, turns, death, dug_down` \
to `games`.
- In CSV, text that a spreadsheet would take for a formula gets a leading apostrophe.

## Each command

{commands}
"""


def _sections(group: click.Group, prefix: str = "") -> Iterator[str]:
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from _sections(command, f"{name} ")
            continue
        context = click.Context(command)
        usage = " ".join(["plasticity", prefix + name, *command.collect_usage_pieces(context)[1:]])
        about = inspect.cleandoc(command.help or "")
        own = [each for each in command.params if isinstance(each, click.Option) and not _is_shared(each)]
        options = "\n".join(_line(each, context) for each in own)
        yield f"### `{usage}`\n\n{about}\n\n{options}".strip()


def _is_shared(option: click.Option) -> bool:
    """`transcript` has formats of its own."""
    return option.name in _SHARED and (option.name != "form" or option.default == "table")


def _line(option: click.Option, context: click.Context) -> str:
    value = "" if option.is_flag else " " + option.make_metavar(context).removesuffix(" RANGE")
    extra = option.get_help_extra(context)
    notes = [
        option.help,
        "default" in extra and f"By default {extra['default']}.",
        "envvars" in extra and f"Also `${option.envvar}`.",
        option.required and "Required.",
    ]
    return f"- `{'/'.join(sorted(option.opts, key=len))}{value}`: {' '.join(note for note in notes if note)}"


def commands_page() -> str:
    return _PAGE.format(commands="\n\n".join(_sections(main)))


if __name__ == "__main__":
    Path(PATH).write_text(commands_page())
