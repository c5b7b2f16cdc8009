"""A store under a prefix of an S3 bucket. The standard AWS_* variables say which server and as whom."""

import os
import re
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import boto3
from botocore import exceptions as faults
from botocore.awsrequest import AWSRequest
from botocore.config import Config

from plasticity.errors import BadInput
from plasticity.store.interface import Conflict, Stored, StoreUnavailable

CONNECT_SECONDS = 5
READ_SECONDS = 30

_DELETE_BATCH = 1000
_RACE_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.5)
_PASSING_CODES = re.compile("Timeout|Quota|Throttl|SlowDown|InternalError|IncompleteBody|Unavailable")
_REFUSAL_CODES = re.compile("AccessDenied|AccessKey|Signature|Token")
_PASSING_FAULTS = (
    faults.ConnectionError,
    faults.HTTPClientError,
    faults.IncompleteReadError,
    faults.FlexibleChecksumError,
    faults.CredentialRetrievalError,
)


class S3Store:
    def __init__(
        self,
        location: str,
        *,
        endpoint: str | None = None,
        region: str | None = None,
        keys: tuple[str, str] | None = None,
    ) -> None:
        """What is given here replaces the variables."""
        self.location = location
        self._bucket, _, prefix = location[len("s3://") :].partition("/")
        if not re.fullmatch(r"[\w.-]{3,255}", self._bucket, re.ASCII):
            raise BadInput(
                "InvalidStore",
                "The store must read s3://bucket/prefix. A server's address goes in AWS_ENDPOINT_URL, "
                "and credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            )
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        key, password = keys or (None, None)
        self._trusted = False
        self._probing = threading.Lock()
        config = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=READ_SECONDS,
            retries={"mode": "standard", "total_max_attempts": 2},  # Callers wait out longer outages.
            max_pool_connections=32,
            tcp_keepalive=True,
            request_checksum_calculation="when_required",  # Many servers reject trailing checksums.
        )
        with self._explaining_faults():
            try:
                session = boto3.Session(
                    key, password, region_name=region or os.environ.get("AWS_REGION") or None
                )
                self._client = session.client("s3", endpoint_url=endpoint or None, config=config)
            except ValueError as error:
                raise BadInput(
                    "InvalidStore",
                    "AWS_ENDPOINT_URL must be a URL such as https://host:9000, "
                    "and AWS_REGION a name such as us-east-1.",
                ) from error
        self._client.meta.events.register("before-sign.s3.PutObject", _send_body_at_once)

    def get(self, key: str) -> Stored | None:
        with self._explaining_faults():
            try:
                answer = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)
            except self._client.exceptions.NoSuchKey:
                return None
            return Stored(answer["Body"].read(), answer["ETag"])

    def put(self, key: str, data: bytes, *, expected: str | None) -> str:
        with self._explaining_faults():
            self._demand_conditional_writes()
            for pause in _RACE_PAUSES:
                # Some MinIO releases accept If-Match for a key that does not exist.
                if (expected is None or self._exists(key)) and (version := self._write(key, data, expected)):
                    return version
                found = self.get(key)
                if found and found.data == data:
                    return found.version
                if (found.version if found else None) != expected:
                    raise Conflict(key)
                time.sleep(pause)  # Refused in favour of a rival write that has not landed, and may never.
        raise StoreUnavailable(f"The store {self.location} keeps refusing to write {key}.")

    def keys(self, prefix: str, after: str = "") -> list[str]:
        with self._explaining_faults():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket,
                Prefix=self._prefix + prefix,
                StartAfter=self._prefix + after if after.startswith(prefix) else "",
            )
            keys = [item["Key"][len(self._prefix) :] for page in pages for item in page.get("Contents", [])]
        # Consoles leave a marker for each folder, and not every server lists in order.
        return sorted(key for key in keys if key > after and not key.endswith("/"))

    def folders(self) -> list[str]:
        with self._explaining_faults():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix, Delimiter="/"
            )
            found = [item["Prefix"] for page in pages for item in page.get("CommonPrefixes", [])]
        return sorted(folder[len(self._prefix) : -1] for folder in found)

    def delete(self, keys: Iterable[str]) -> None:
        names = [self._prefix + key for key in keys]
        with self._explaining_faults():
            for start in range(0, len(names), _DELETE_BATCH):
                batch = names[start : start + _DELETE_BATCH]
                answer = self._client.delete_objects(
                    Bucket=self._bucket, Delete={"Objects": [{"Key": name} for name in batch], "Quiet": True}
                )
                for error in answer.get("Errors", []):
                    if error["Code"] != "NoSuchKey":
                        raise self._explain(error["Code"], 200)

    def _exists(self, key: str) -> bool:
        try:
            self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)
        except faults.ClientError as error:
            if _status(error) != 404:
                raise
            return False
        return True

    def _write(self, key: str, data: bytes, expected: str | None) -> str | None:
        """The new version, or None if the condition failed or a concurrent write got in the way."""
        condition: dict[str, Any] = {"IfNoneMatch": "*"} if expected is None else {"IfMatch": expected}
        try:
            answer = self._client.put_object(
                Bucket=self._bucket, Key=self._prefix + key, Body=data, **condition
            )
        except faults.ClientError as error:
            if _status(error) not in (409, 412) and _code(error) != "NoSuchKey":
                raise
            return None
        return answer["ETag"]

    def _demand_conditional_writes(self) -> None:
        """A server that ignores conditions would let two runners overwrite each other's paid work."""
        with self._probing:
            if self._trusted:
                return
            key = f".probe-{secrets.token_hex(12)}"
            first = self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=b"0")["ETag"]
            try:
                if self._write(key, b"1", None) or self._write(key, b"2", f'"{"0" * 32}"'):
                    raise self._unconditional()
                # The retry of a write whose answer was lost is refused, so ask what landed.
                self._write(key, b"3", first)
                if (found := self.get(key)) is None or found.data != b"3":
                    raise self._unconditional()
            finally:
                with suppress(faults.BotoCoreError, faults.ClientError):
                    self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)
            self._trusted = True

    def _unconditional(self) -> BadInput:
        return BadInput(
            "StoreUnsupported",
            f"The server of {self.location} does not honour conditional writes (If-None-Match and If-Match), "
            "which keep two runners from overwriting each other. Use one that does, such as S3 or MinIO.",
        )

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except faults.ClientError as error:
            raise self._explain(_code(error), _status(error)) from error
        except (faults.NoCredentialsError, faults.PartialCredentialsError) as error:
            raise BadInput(
                "StoreCredentialsMissing",
                f"No credentials for {self.location}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            ) from error
        except faults.BotoCoreError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                message = f"The certificate of the server of {self.location} is not trusted."
                raise BadInput("InvalidStore", f"{message} Name its authority in AWS_CA_BUNDLE.") from error
            if "Invalid header value" in str(error):  # The library's message would quote the credentials.
                message = "AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN holds a line break. Remove it."
                raise BadInput("StoreCredentialsRefused", message) from None
            if isinstance(error, _PASSING_FAULTS):
                raise StoreUnavailable(f"The store {self.location} cannot be reached: {error}") from error
            raise BadInput("InvalidStore", f"Cannot use {self.location} as the store: {error}") from error

    def _explain(self, code: str, status: int) -> Exception:
        if code == "NoSuchBucket":
            return BadInput(
                "BucketMissing",
                f"The bucket {self._bucket} does not exist. Create it, or check AWS_ENDPOINT_URL.",
            )
        if status == 501:
            return self._unconditional()
        if status >= 500 or status in (408, 429) or _PASSING_CODES.search(code):
            return StoreUnavailable(f"The store {self.location} answered {code}.")
        if status in (401, 403) or _REFUSAL_CODES.search(code):
            return BadInput(
                "StoreCredentialsRefused",
                f"{self.location} refused the credentials ({code}). Check AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and that they may list, get, put and delete objects there.",
            )
        return BadInput(
            "InvalidStore",
            f"{self.location} answered {code}. Check its name, AWS_ENDPOINT_URL and AWS_REGION.",
        )


def _send_body_at_once(request: AWSRequest, **_: object) -> None:
    """Waiting for `100 Continue` would add a round trip to every journal entry."""
    del request.headers["Expect"]


def _code(error: faults.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def _status(error: faults.ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]
