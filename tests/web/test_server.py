"""Who is answered, and what a damaged store shows."""

import asyncio
import shutil
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from plasticity.store.locations import open_store
from plasticity.web.site import Site
from tests.report.studies import write_studies


def ask(served, path, method="GET", **headers):
    url = urlsplit(served.address)
    connection = HTTPConnection(url.netloc)
    connection.request(method, path if path.startswith("/") else url.path + path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/odd/pack?name=lineage:odd", {}),
        (f"/{'x' * 32}/", {}),
        ("", {"Host": "rebound.example:80"}),
        ("", {"Host": "127.0.0.1.example:80"}),
        ("odd/", {"Origin": "http://127.0.0.1:1"}),
        ("odd/", {"Origin": "null"}),
        ("odd/pack?name=lineage:odd", {"Sec-Fetch-Site": "same-site"}),
        ("", {"Sec-Fetch-Site": "cross-site"}),
    ],
)
def test_it_refuses_all_without_the_secret_and_all_other_sites(served, path, headers):
    status, text, _ = ask(served, path, **headers)
    assert status == 403 and "odd" not in text and urlsplit(served.address).path not in text


def test_it_listens_on_loopback_alone_and_changes_nothing(served):
    def stored():
        return {path: path.stat().st_mtime_ns for path in Path(served.store).rglob("*")}

    before, port = stored(), urlsplit(served.address).port
    sockets = [each for child in psutil.Process().children(recursive=True) for each in _listening(child)]
    assert [ip for ip, own in sockets if own == port] == ["127.0.0.1"]
    for path in "", "odd/", "odd/pack?name=game:odd/checkpoint_000_id_000":
        status, text, headers = ask(served, path, Host="localhost:8000")  # As through a tunnel.
        assert status == 200 and text and "<b>model" not in text
        for rule in "default-src 'none'", "frame-ancestors 'none'":
            assert rule in headers["Content-Security-Policy"]
        assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
        assert {ask(served, path, method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
    assert stored() == before


def _listening(process):
    try:
        return [each.laddr for each in process.net_connections() if each.status == "LISTEN"]
    except psutil.NoSuchProcess:
        return []


def test_a_wrong_name_is_said_to_be_one(served):
    status, said = ask(served, "absent/")[:2]
    assert status == 404 and said.startswith(f"{served.store} has no lineage 'absent'.")
    assert ask(served, "..%2Fstore%2Fodd/")[0] == 404
    for name in "game:odd/x", "game:odd/checkpoint_009_id_000", "episodes:odd/-1", "lineage:..", "x", "":
        assert ask(served, f"odd/pack?name={name}")[:2] == (200, "")
    taken = served.command("view", "--port", urlsplit(served.address).port, ends_with=2)
    assert "--port" in taken.stderr and "in use" in taken.stderr


def test_a_study_counts_what_is_yet_to_begin_and_has_no_verdict_without_a_torn_lineage(tmp_path):
    def overview():
        return Site(open_store(str(tmp_path)), None, ()).overview().body.decode()

    asyncio.run(write_studies(tmp_path))
    assert "new learns more than old" in overview()
    for name in "old-3", "old-4", "new-3", "new-4":
        shutil.rmtree(tmp_path / f"trial-{name}")
    for shown in "2 yet to begin", "36 of 54", "Spend</dt><dd>$8.80", "Forecast</dt><dd>$13.20":
        assert shown in overview()
    (tmp_path / "trial-old-2" / "lineage.json").write_text("{")
    assert "No verdict, and these totals are short: trial-old-2" in overview()
    assert "plasticity repair trial-old-2" in overview()
