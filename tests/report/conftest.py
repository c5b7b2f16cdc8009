"""Two made-up stores, and one report of each, serve every test here."""

import asyncio
import fcntl
from dataclasses import dataclass, field

import pytest

from tests.report.lineages import NAMES, run_report, write_store
from tests.report.studies import write_studies
from tests.support.browser import window


@pytest.fixture(scope="session")
def written(tmp_path_factory, worker_id):
    """Gives a folder that is written once for all of a run's workers. No test may change it."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def written(name, write):
        with (base / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (base / name).exists():
                write(unfinished := tmp_path_factory.mktemp("unfinished"))
                unfinished.rename(base / name)
        return base / name

    return written


@pytest.fixture(scope="session")
def store(written):
    return written("made-up-lineages", lambda folder: asyncio.run(write_store(folder)))


@pytest.fixture(scope="session")
def report(store, written):
    return written("report-of-lineages", lambda out: run_report(store, *NAMES, "--out", out))


@pytest.fixture(scope="session")
def study_store(written):
    return written("made-up-studies", lambda folder: asyncio.run(write_studies(folder)))


@pytest.fixture(scope="session")
def study_report(study_store, written):
    return written("report-of-a-study", lambda out: run_report(study_store, "trial", "--out", out))


@pytest.fixture(scope="module")
def browser(report, study_report):
    """For one module, because Playwright keeps an event loop running, beside which no other test's can."""
    with window() as browser:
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
