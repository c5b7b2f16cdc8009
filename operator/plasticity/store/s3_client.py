"""A boto3 client that S3's many imitations accept, by way of the user's proxy and certificate authority."""

import base64
import hashlib
import os
import ssl
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import getproxies

import boto3
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.httpsession import get_cert_path

from plasticity.errors import BadInput

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

CONNECT_SECONDS = 5
READ_SECONDS = 30


def s3_client(
    endpoint: str | None, region: str | None, keys: tuple[str, str] | None, direct: bool
) -> "S3Client":
    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=READ_SECONDS,
        # Callers wait out longer outages. A direct way is a port-forward, which may be starting again.
        retries={"mode": "standard", "total_max_attempts": 7 if direct else 2},
        max_pool_connections=32,
        tcp_keepalive=True,
        request_checksum_calculation="when_required",  # Many servers reject trailing checksums.
        proxies={} if direct else None,
    )
    _check_proxies()
    key, password = keys or (None, None)
    try:
        session = boto3.Session(key, password, region_name=region or os.environ.get("AWS_REGION") or None)
        bundle = None if _names_bundle(session) else _widened_bundle()
        client = session.client("s3", endpoint_url=endpoint or None, config=config, verify=bundle)
    except ValueError as error:
        raise BadInput(
            "InvalidStore",
            "AWS_ENDPOINT_URL must be a URL such as https://host:9000, "
            "and AWS_REGION a name such as us-east-1.",
        ) from error
    if bundle:
        weakref.finalize(client, Path(bundle).unlink, missing_ok=True)
    if not direct:  # A body that is refused unread gets its connection reset, which ends a port-forward.
        client.meta.events.register("before-sign.s3.PutObject", _send_body_at_once)
    client.meta.events.register("before-sign.s3.DeleteObjects", _check_by_md5)
    return client


def _check_proxies() -> None:
    """The library's complaint about a bad one could quote its password."""
    for scheme, proxy in getproxies().items():
        with suppress(ValueError):
            url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            if scheme not in ("http", "https") or (url.hostname and url.port != 0):
                continue
        raise BadInput("InvalidStore", f"{scheme.upper()}_PROXY must be a URL such as http://host:3128.")


def _names_bundle(session: boto3.Session) -> bool:
    """Such a bundle replaces the public authorities, as in Amazon's own tools."""
    named = {
        "AWS_CA_BUNDLE": session._session.get_config_variable("ca_bundle"),
        "REQUESTS_CA_BUNDLE": os.environ.get("REQUESTS_CA_BUNDLE"),
    }
    return any(path and _is_bundle(variable, path) for variable, path in named.items())


def _widened_bundle() -> str | None:
    """SSL_CERT_FILE adds to the public authorities, as it does for a model. boto3 takes only one file."""
    if not ((private := os.environ.get("SSL_CERT_FILE")) and _is_bundle("SSL_CERT_FILE", private)):
        return None
    with tempfile.NamedTemporaryFile(prefix="plasticity-authorities-", delete=False) as bundle:
        bundle.write(b"\n".join(Path(path).read_bytes() for path in (str(get_cert_path(True)), private)))
    return bundle.name


def _is_bundle(variable: str, path: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError:
        message = f"{variable} names {path}, which is no readable file of PEM certificates."
        raise BadInput("InvalidStore", message) from None
    return True


def _send_body_at_once(request: AWSRequest, **_: object) -> None:
    """Waiting for `100 Continue` would add a round trip to every journal entry."""
    del request.headers["Expect"]


def _check_by_md5(request: AWSRequest, **_: object) -> None:
    """Every server knows this checksum. Older ones demand it, and some refuse the library's own."""
    for header in ("x-amz-checksum-crc32", "x-amz-sdk-checksum-algorithm", "Content-MD5"):
        del request.headers[header]
    digest = hashlib.md5(request.data or b"", usedforsecurity=False).digest()
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()
