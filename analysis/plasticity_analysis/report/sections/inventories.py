"""What the agents kept."""

from plasticity_analysis.report.blocks import LINEAGE, Block, Column, Section, Table, Text, Widget
from plasticity_analysis.report.study import Study

_COLUMNS = (
    LINEAGE,
    Column("checkpoint", "Checkpoint", "{}"),
    Column("artifacts", "Artifacts", "{:,}"),
    Column("tool_files", "Tool files", "{:,}"),
    Column("tool_lines", "Tool lines", "{:,}"),
    Column("tests", "Tests", "{:,}"),
    Column("instruction_lines", "Instruction lines", "{:,}"),
    Column("tool_calls_per_game", "Tool calls per game", "{:,.1f}"),
    Column("tool_call_share", "Share of commands", "{:.0%}"),
    Column("actions_per_game", "Actions per game", "{:,.0f}"),
    Column("dug_down", "Dug down", "{}"),
    Column("score", "Score", "{:,.1f}"),
)
_CAPTION = (
    "Each library at its last finished checkpoint. Tool files are Python files other than tests, and "
    "instruction lines are those of a top-level CLAUDE.md or AGENTS.md."
)
_SHELL_CAPTION = " Tool calls are shell commands whose text runs one of the library's programs."


def library(study: Study) -> Section:
    rows = study.rows("library")
    columns = [column for column in _COLUMNS if any(row.get(column.key) is not None for row in rows)]
    latest = list({row["lineage"]: row for row in rows if row["score"] is not None}.values())
    caption = _CAPTION + _SHELL_CAPTION * any(column.key == "tool_call_share" for column in columns)
    tables = [Table(latest, columns, caption), Table(rows, columns, "Every checkpoint", folded=True)]
    return Section("library", "Libraries", tables if latest else [])


def history(study: Study) -> Section:
    lead = Text(
        "What each reflection changed. Beside a file are the artifact that holds it and the failure modes "
        "that this addresses, in the agent's own words. Games are numbered by checkpoint and place."
    )
    blocks: list[Block] = [lead, Widget("history")]
    reflected = any(row["checkpoint"] for row in study.rows("library"))
    return Section("inventory", "Inventory history", blocks if reflected else [])
