"""The one way out to a provider. Whatever an SDK would do, this decides headers, time-outs and redirects."""

import socket
from urllib.request import getproxies, proxy_bypass

import httpx2

# The SDKs add organisations, projects and custom headers from the environment.
SENT_HEADERS = frozenset(
    {"host", "accept", "content-type", "content-length", "user-agent", "anthropic-version", "anthropic-beta"}
    | {"x-openai-internal-codex-responses-lite"}
)
CONNECT_SECONDS = 30
WRITE_SECONDS = 300
MAX_ERROR_BYTES = 65_536


class HttpError(Exception):
    """Raised below the SDKs, so that none of them follows a redirect or sends the request again."""

    def __init__(self, status: int, headers: httpx2.Headers, body: str) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status
        self.headers = headers
        self.body = body


class Transport(httpx2.AsyncHTTPTransport):
    def __init__(self, url: str, credentials: dict[str, str], stall_seconds: float) -> None:
        endpoint = httpx2.URL(url)
        super().__init__(
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            proxy=None if proxy_bypass(endpoint.host) else getproxies().get(endpoint.scheme),
            socket_options=_keep_alive(),
        )
        self._credentials = credentials
        self._timeout = httpx2.Timeout(stall_seconds, connect=CONNECT_SECONDS, write=WRITE_SECONDS).as_dict()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {name: value for name, value in request.headers.items() if name in SENT_HEADERS}
        response = await super().handle_async_request(
            httpx2.Request(
                request.method,
                request.url,
                headers=headers | self._credentials,
                stream=request.stream,
                extensions={"timeout": self._timeout},
            )
        )
        if not response.is_success:
            raise HttpError(response.status_code, response.headers, await _error_body(response))
        return response


async def _error_body(response: httpx2.Response) -> str:
    body = b""
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_ERROR_BYTES:
                break
    except httpx2.RequestError:
        pass  # The status already says that nothing was billed.
    finally:
        await response.aclose()
    return body[:MAX_ERROR_BYTES].decode(errors="replace")


def _keep_alive() -> list[tuple[int, int, int]]:
    """Probes hold a NAT's mapping open through long thinking, and find a dead peer in minutes."""
    return [
        (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
        (socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60),
        (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 20),
    ]
