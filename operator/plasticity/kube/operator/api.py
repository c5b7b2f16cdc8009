"""Calls to the API server, in plain JSON, each with a deadline. What they return goes into the cache."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import msgspec
from kubernetes import config
from kubernetes.client import ApiClient, Configuration

from plasticity.kube.operator.cache import Cache, Key
from plasticity.kube.operator.objects import WATCHED, Kind, Object, name_of, namespace_of, uid_of

DEADLINE_SECONDS = 20
CALLS_AT_ONCE = 16
PAGE = 100


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def in_cluster() -> Configuration:
    configuration = Configuration()
    config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    return configuration


class Api:
    def __init__(self, configuration: Configuration, cache: Cache) -> None:
        configuration.connection_pool_maxsize = CALLS_AT_ONCE
        self._client: Any = ApiClient(configuration)
        self._threads = ThreadPoolExecutor(CALLS_AT_ONCE)
        self._cache = cache

    async def get(self, kind: Kind, namespace: str, name: str) -> Object | None:
        try:
            return await self._call("GET", kind.path(namespace, name))
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    async def resync(self, kind: Kind) -> set[Key]:
        items: list[Object] = []
        query = {"limit": str(PAGE), "labelSelector": kind.selector}
        while True:
            page = await self._call("GET", kind.path(), query=query)
            items += (self._cache.shared(kind, item) for item in page["items"])
            if not (more := page["metadata"].get("continue")):
                return self._cache.resync(kind, items, int(page["metadata"]["resourceVersion"]))
            query["continue"] = more

    async def create(self, kind: Kind, item: Object) -> Object:
        self._keep(kind, created := await self._call("POST", kind.path(namespace_of(item)), item))
        return created

    async def rehearse(self, kind: Kind, item: Object) -> None:
        """Refused if `create` would be, and makes nothing."""
        await self._call("POST", kind.path(namespace_of(item)), item, {"dryRun": "All"})

    async def update(self, kind: Kind, item: Object) -> Object:
        """Refused if it has changed since it was read."""
        return await self._call("PUT", kind.path(namespace_of(item), name_of(item)), item)

    async def replace(
        self, kind: Kind, item: Object, field: str, value: object, *, unchanged: bool = False
    ) -> None:
        """Replaces a field, such as `status` or `spec/suspend`, unless the name is now another object's.

        With `unchanged`, it is refused as a conflict if the object has changed since it was read.
        """
        path = kind.path(namespace_of(item), name_of(item), *(["status"] if field == "status" else []))
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": uid_of(item)},
            {"op": "add", "path": f"/{field}", "value": value},
        ]
        if unchanged:
            version = item["metadata"]["resourceVersion"]
            patch.append({"op": "replace", "path": "/metadata/resourceVersion", "value": version})
        self._keep(kind, await self._call("PATCH", path, patch))

    async def delete(self, kind: Kind, item: Object) -> None:
        path = kind.path(namespace_of(item), name_of(item))
        try:
            answer = await self._call("DELETE", path, {"preconditions": {"uid": uid_of(item)}})
        except Refused as refusal:
            if refusal.status not in (404, 409):
                raise
            self._cache.remove(kind, item)
        else:
            if answer["kind"] != "Status":
                self._keep(kind, answer)

    def _keep(self, kind: Kind, item: Object) -> None:
        if kind in WATCHED:
            self._cache.put(kind, item)

    async def _call(
        self, method: str, path: str, body: object = None, query: dict[str, str] | None = None
    ) -> Object:
        def send() -> Object:
            content_type = "application/json-patch+json" if method == "PATCH" else "application/json"
            request = self._client.param_serialize(
                method,
                path,
                query_params=list((query or {}).items()),
                header_params={"Accept": "application/json", "Content-Type": content_type},
                body=body,
                auth_settings=["BearerToken"],
            )
            response = self._client.call_api(*request, _request_timeout=DEADLINE_SECONDS)
            data = response.read()
            if response.status < 300:
                return msgspec.json.decode(data, type=Object)
            message = data.decode(errors="replace")
            with suppress(msgspec.DecodeError, KeyError):  # A proxy's error page is no Status.
                message = msgspec.json.decode(data, type=Object)["message"]
            raise Refused(response.status, message)

        return await asyncio.get_running_loop().run_in_executor(self._threads, send)
