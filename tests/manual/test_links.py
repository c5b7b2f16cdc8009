"""Every way into and through the manual leads somewhere."""

import re
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES += sorted(ROOT.glob("examples/*/README.md"))


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them."""
    tokens = parsed(page)
    titles = [tokens[place + 1] for place, token in enumerate(tokens) if token.type == "heading_open"]
    texts = ["".join(part.content for part in title.children) for title in titles]
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in texts}


def leads_somewhere(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    parts = [part for token in parsed(page) for part in token.children or ()]
    links = [link for part in parts if (link := part.attrGet("href") or part.attrGet("src"))]
    return [link for link in links if not urlsplit(link).scheme and not leads_somewhere(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_missing_page_heading_or_picture_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n\n[1](#a-b-c) [2](page.md#b) [3](gone.md) ![4](gone.png)\n```\n# b\n```\n")

    assert broken_links(page) == ["page.md#b", "gone.md", "gone.png"]


def test_each_page_that_another_file_names_exists():
    search = ["git", "grep", "-IoP", r"(?<![\w/.-])docs/[\w/-]+\.(md|png)(#[\w-]+)?", "--", ":!tests/tasks"]
    found = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()

    assert [line for line in found if not leads_somewhere(ROOT / "README.md", line.partition(":")[2])] == []
