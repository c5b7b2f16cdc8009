"""Reads a report back."""

import csv


def reported(lab, *names):
    """Its tables by name, its page, and the names of its figures."""
    lab.command("report", *names, "--out", out := lab.folder / "report")
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in out.glob("tables/*")}
    return tables, (out / "report.html").read_text(), {path.stem for path in out.glob("figures/*")}
