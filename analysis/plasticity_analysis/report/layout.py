"""Lays sections out as one page, for the report's file and for `plasticity view` alike."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import jinja2
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from plasticity_analysis.report.blocks import Section, Widget

MOST_TABLE_ROWS = 500


@cache
def _templates(host: str | None) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package, "page") for package in (__package__, host) if package]
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, undefined=jinja2.StrictUndefined
    )


class Page:
    """`host` is the package that serves it. Its folder `page` has `served.html` and `served.js`."""

    def __init__(self, sections: Sequence[Section], painters: Mapping[str, str], host: str | None = None):
        self._sections, self._host = sections, host
        widgets = [block.name for each in sections for block in each.blocks if isinstance(block, Widget)]
        shared, *own = map(self._source, ["page", *(["served"] if host else []), *widgets])
        drawing = [f"painters.set({htmlsafe_json_dumps(name)},\n{code});" for name, code in painters.items()]
        self._script = "\n".join([shared, *drawing, *own])
        digest = base64.b64encode(hashlib.sha256(self._script.encode()).digest()).decode()
        self.policy = (
            f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
            "base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * bool(host)
        )

    def pieces(self, **context: object) -> Iterator[str]:
        template = _templates(self._host).get_template("served.html" if self._host else "page.html")
        own = {"sections": self._sections, "script": Markup(self._script), "policy": self.policy}
        return template.generate(own | context, most_rows=MOST_TABLE_ROWS)

    def _source(self, name: str) -> str:
        templates = _templates(self._host)
        assert templates.loader
        return templates.loader.get_source(templates, f"{name}.js")[0]
