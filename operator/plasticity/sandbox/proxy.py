"""An HTTP proxy on the trusted side, through which a sandbox reaches the listed hosts and no others."""

import asyncio
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

PORT = 47128
ENVIRONMENT = {
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{PORT}"),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), "localhost,127.0.0.1"),
}
_USUAL_PORTS = (80, 443)
_SECONDS = 30
_PIECE_BYTES = 1 << 16
_ENTRY = re.compile(r"(?P<host>(\*\.)?[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?|\[[0-9a-f:.]+\])(:(?P<port>\d{1,5}))?")
_OWN_HEADERS = (b"host", b"connection", b"proxy-connection", b"proxy-authorization")


class _Refused(Exception):
    pass


def parse_entry(entry: str) -> tuple[str, tuple[int, ...]]:
    """The host and the ports that an entry of the list opens."""
    if not (found := _ENTRY.fullmatch(entry.lower())):
        raise ValueError(f"{entry!r:.80} is not a name, *.name or address, with an optional :port")
    return found["host"].strip("[]"), (int(found["port"]),) if found["port"] else _USUAL_PORTS


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and address not in ip_network("2000::/3"):
        # Such as an IPv4 address in IPv6's clothing, which a gateway would unwrap.
        return address in ip_network("64:ff9b::/96") and is_public(IPv4Address(address.packed[-4:]))
    return address.is_global and not address.is_multicast and not getattr(address, "sixtofour", None)


class Proxy:
    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = [parse_entry(entry) for entry in entries]

    async def serve(self, peer: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=peer.dup())
        try:
            with suppress(OSError, EOFError, RuntimeError):  # uvloop raises the last on a closed transport
                try:
                    await self._forward(reader, writer)
                except (_Refused, ValueError, asyncio.LimitOverrunError) as refusal:
                    reason = ascii(str(refusal)[:300])[1:-1]
                    writer.write(f"HTTP/1.1 403 {reason}\r\nConnection: close\r\n\r\n{reason}\n".encode())
                writer.close()
                await writer.wait_closed()
        finally:
            writer.transport.abort()

    def lists(self, host: str, port: int) -> bool:
        return any(
            port in ports and (host == listed or (listed.startswith("*.") and host.endswith(listed[1:])))
            for listed, ports in self._entries
        )

    async def _connect(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """To the very address that was checked, as a name may lead elsewhere when it is looked up again."""
        if not self.lists(host, port):
            raise _Refused(f"{host}:{port} is not in allowHosts")
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise _Refused(f"{host} cannot be found: {error}") from None
        problem = ""
        for address in (str(each[4][0]) for each in found):
            if not (is_public(ip_address(address)) or self.lists(address, port)):
                problem = problem or f"{host} has the private address {address}, which is not in allowHosts"
                continue
            try:
                return await asyncio.wait_for(asyncio.open_connection(address, port), _SECONDS)
            except OSError as error:
                problem = f"{host} cannot be reached: {error}"
        raise _Refused(problem)

    async def _forward(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        first, *headers = (await reader.readuntil(b"\r\n\r\n")).splitlines()[:-1]
        method, target, version = first.decode("ascii").split(" ")
        tunnel = method == "CONNECT"
        url = urlsplit(f"//{target}" if tunnel else target)
        if not url.hostname or not (tunnel or url.scheme == "http"):
            raise _Refused("this is a proxy, and takes CONNECT or a whole http:// address")
        far_reader, far_writer = await self._connect(url.hostname, url.port or 80)
        if tunnel:
            writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            path = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
            own = f"{method} {path} {version}\r\nHost: {url.netloc.rpartition('@')[2]}\r\nConnection: close"
            kept = [line for line in headers if line.partition(b":")[0].lower() not in _OWN_HEADERS]
            far_writer.write(b"\r\n".join([own.encode(), *kept, b"", b""]))
        sending = asyncio.create_task(_carry(reader, far_writer))
        try:
            await _carry(far_reader, writer)
        finally:
            sending.cancel()
            far_writer.transport.abort()


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, RuntimeError):
        while piece := await reader.read(_PIECE_BYTES):
            writer.write(piece)
            await writer.drain()
        writer.write_eof()
