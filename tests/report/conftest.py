"""Two made-up stores, and one report of each, serve every test here."""

import asyncio
from dataclasses import dataclass, field

import pytest

from tests.report.lineages import NAMES, run_report, write_store
from tests.report.studies import write_studies
from tests.support.browser import chromium


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    asyncio.run(write_store(folder))
    return folder


@pytest.fixture(scope="session")
def report(store, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    run_report(store, *NAMES, "--out", out)
    return out


@pytest.fixture(scope="session")
def study_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    asyncio.run(write_studies(folder))
    return folder


@pytest.fixture(scope="session")
def study_report(study_store, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    run_report(study_store, "trial", "--out", out)
    return out


@pytest.fixture(scope="module")
def browser(report, study_report):
    """For one module, because Playwright keeps an event loop running, beside which no other test's can."""
    with chromium() as browser:
        yield browser


@dataclass
class Reader:
    page: object
    requests: list = field(default_factory=list)
    complaints: list = field(default_factory=list)

    def open_game(self, name, move=1):
        self.page.evaluate("address => location.hash = address", f"game={name}&move={move}")
        self.page.locator("#game-title", has_text=name).wait_for()

    def drawn(self, figure):
        """The texts of a figure, as it is shown."""
        return self.page.locator(f"[data-name={figure}] text").filter(visible=True).all_text_contents()

    def text(self, selector):
        return self.page.locator(selector).text_content()


@pytest.fixture
def reader(browser, report):
    yield from reading(browser, report)


@pytest.fixture
def study_reader(browser, study_report):
    yield from reading(browser, study_report)


def reading(browser, report):
    """The open page. A test fails if it logs an error or asks for anything but itself."""
    reader, address = Reader(browser.new_page()), (report / "report.html").as_uri()
    reader.page.on("request", lambda request: reader.requests.append(request.url))
    reader.page.on("console", lambda message: reader.complaints.append(message.text))
    reader.page.on("pageerror", lambda error: reader.complaints.append(str(error)))
    reader.page.goto(address)
    reader.page.wait_for_selector("#picker a")
    yield reader
    reader.page.close()
    assert reader.complaints == []
    assert {url for url in reader.requests if not url.startswith("data:")} == {address}
