"""The two ends of the link, over a real socket, and what the engine makes of the operator's answers."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer, TestServer

from plasticity.kube.engine import grants as granting
from plasticity.kube.engine.assignment import Engine
from plasticity.kube.engine.grants import Grants
from plasticity.kube.engine.link_server import link_application
from plasticity.kube.link import Ended, Grant, Orders, Pending, Want
from plasticity.kube.operator import link_client
from plasticity.sandbox.remote import token_digest

GRANT = Grant("uid", "127.0.0.1", "token")


@pytest.fixture
async def server():
    async with TestServer(link_application(Engine("127.0.0.1"), "pod", token_digest("token"))) as serving:
        yield serving


@pytest.mark.parametrize("token", ["", token_digest("token")])
async def test_an_engine_admits_only_its_operator(server, token):
    async with aiohttp.ClientSession() as session:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
            await session.ws_connect(server.make_url("/"), headers={"Authorization": f"Bearer {token}"})


async def test_the_operator_tells_nothing_to_another_pod_at_the_address(monkeypatch):
    heard = asyncio.Queue()

    async def stranger(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_str("another pod")
        heard.put_nowait([message async for message in socket])
        return socket

    async with RawTestServer(stranger) as server:
        monkeypatch.setattr(link_client, "LINK_PORT", server.port)
        link = link_client.Link("pod", "127.0.0.1", "token", lambda: None)
        link.send(Orders(1, "{}", {"a": GRANT}))
        assert await asyncio.wait_for(heard.get(), 120) == []
        link.close()


async def test_a_new_operator_hears_what_the_engine_holds(server, monkeypatch):
    monkeypatch.setattr(link_client, "LINK_PORT", server.port)
    for sandboxes in {"left-over": GRANT, "starting": Pending("")}, {}:
        heard = asyncio.Event()
        link = link_client.Link("pod", "127.0.0.1", "token", heard.set)
        link.send(Orders(1, "{}", sandboxes))
        await asyncio.wait_for(heard.wait(), 120)
        link.close()
        assert link.report.held == {"left-over": "uid"}


async def test_inherited_sandboxes_that_nobody_claims_are_released():
    grants = Grants(lambda: None)
    grants.hear({"claimed": GRANT, "orphan": GRANT})

    assert (grants.inherit("claimed"), grants.inherit("unknown")) == (GRANT, None)
    grants.release_orphans()
    assert list(grants.held) == ["claimed"]


async def test_a_request_that_is_given_up_leaves_nothing_wanted():
    grants = Grants(lambda: None)
    obtaining = asyncio.create_task(grants.obtain("a", Want("actor", 0)))
    await asyncio.sleep(0)
    assert list(grants.wanted) == ["a"]

    obtaining.cancel()
    await asyncio.wait([obtaining])
    assert not grants.wanted


async def test_a_verdict_waits_for_an_absent_operator_but_not_for_a_live_pod(monkeypatch):
    monkeypatch.setattr(granting, "VERDICT_SECONDS", 0.01)
    grants = Grants(lambda: None)
    grants.hear({"a": GRANT})
    assert await grants.verdict("a") is None

    grants.hear(None)
    verdict = asyncio.create_task(grants.verdict("a"))
    await asyncio.sleep(0.05)
    grants.hear({"a": Ended("out-of-memory", "")})
    assert (await verdict).cause == "out-of-memory"
