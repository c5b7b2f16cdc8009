"""The system's Chromium, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

_AXE = Path(os.environ.get("TEST_AXE", "/tmp/plasticity-axe"), "node_modules/axe-core/axe.min.js")
_SERIOUS = """async (part) => (await axe.run(part ?? document, { resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html.slice(0, 200)}`))"""
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def _require(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def barriers(page, part=None):
    """What axe-core holds to be serious or worse, in the page as it stands or in one part."""
    _require(_AXE.exists(), "axe-core is not installed: run tests/support/install-axe")
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.read_text())
    return page.evaluate(_SERIOUS, part)


@contextmanager
def chromium():
    _require(chromium_path(), "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)


@contextmanager
def window():
    """For several tests, each with a tab of its own, which costs a third of what a window does."""
    with chromium() as browser:
        context = browser.new_context()
        context.new_page()  # The window would close with its last tab.
        yield context
