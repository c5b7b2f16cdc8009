"""Serves a site on loopback, read-only, to whoever has its address and to no other site's pages."""

import asyncio
import re
import secrets
import socket
import threading
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from plasticity.errors import BadInput, Stalled
from plasticity.store.interface import StoreUnavailable
from plasticity.web.site import Served, Site

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
"""With any port, for an SSH tunnel. Another name for this machine may be one that a foreign site controls."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def serve(site: Site, port: int, announce: Callable[[str], None]) -> None:
    """Until a signal. The secret is in the path, as a cookie would go to every port on this machine."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BadInput("CannotListen", f"--port: {port}: {error.strerror}") from error
    secret = secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{secret}/"

    def ready(_: str) -> None:
        announce(address)
        threading.Thread(target=site.prepare, daemon=True).start()

    web.run_app(_application(site, secret), sock=listener, print=ready, access_log=None, shutdown_timeout=1)


def _is_own(request: web.Request, secret: str) -> bool:
    given, origin = request.raw_path.partition("?")[0].split("/")[1:2], f"http://{request.host}"
    return (
        secrets.compare_digest("".join(given).encode(errors="replace"), secret.encode())
        and bool(_OWN_HOST.fullmatch(request.host))
        and request.headers.get("Origin", origin) == origin
        and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    )


def _application(site: Site, secret: str) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_own(request, secret):
            raise web.HTTPForbidden(text="Put the address that `plasticity view` printed in the address bar.")
        try:
            return await handler(request)
        except (Stalled, StoreUnavailable) as problem:
            return web.Response(status=404 if isinstance(problem, BadInput) else 503, text=str(problem))

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)

    def page(make: Callable[..., Served]) -> Handler:
        async def handler(request: web.Request) -> web.Response:
            served = await asyncio.to_thread(make, **request.match_info)
            headers = {"Content-Security-Policy": f"{served.policy}; frame-ancestors 'none'"}
            return web.Response(body=served.body, content_type="text/html", charset="utf-8", headers=headers)

        return handler

    async def pack(request: web.Request) -> web.Response:
        asked = request.match_info["name"], request.query.get("name", "")
        return web.Response(text=await asyncio.to_thread(site.pack, *asked, brief="brief" in request.query))

    application = web.Application(middlewares=[guard, web.normalize_path_middleware()])
    application.on_response_prepare.append(add_headers)
    application.add_routes(
        [
            web.get(f"/{secret}/", page(site.overview)),
            web.get(f"/{secret}/{{name}}/", page(site.progress)),
            web.get(f"/{secret}/{{name}}/report", page(site.report)),
            web.get(f"/{secret}/{{name}}/pack", pack),
        ]
    )
    return application
