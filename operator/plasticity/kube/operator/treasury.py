"""Keeps one tenant's spend in a ConfigMap of the admin's. No engine hears of a grant before it is there."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import msgspec

from plasticity.errors import BadInput
from plasticity.kube.link import Claim, Funds
from plasticity.kube.operator.api import Api
from plasticity.kube.operator.objects import CONFIG_MAPS, Object, annotations_of, config_map
from plasticity.kube.operator.pod_plan import timestamp
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.settlements import settled, spend_map
from plasticity.kube.operator.spend import TenantSpend, allotted, booked, period_of

logger = logging.getLogger(__name__)

REREAD_SECONDS = 60
UNSETTLED_SECONDS = 10
"""In its place, while there is something that the admin may settle."""
GATHER_SECONDS = 2
"""How long news that nobody waits on is gathered, to be written together."""
RETRY_SECONDS = 1


class Treasury:
    def __init__(
        self,
        tenant: str,
        settings: Settings,
        api: Api,
        exists: Callable[[str], bool],
        on_room: Callable[[], None],
    ) -> None:
        self.spend: TenantSpend | None = None
        """As it was last written or read."""
        self.ceiling = Decimal(str(settings.tenants[tenant].max_usd))
        self.room = Decimal(0)
        self._tenant, self._name = tenant, spend_map(tenant)
        self._settings, self._api, self._exists = settings, api, exists
        self._on_room = on_room
        self._stored: Object | None = None
        self._unreadable = ""
        self._claims: dict[str, tuple[str, Claim]] = {}
        self._funds: dict[str, Funds] = {}
        self._listeners: dict[str, Callable[[], None]] = {}
        self._news, self._urgent, self._opening = asyncio.Event(), asyncio.Event(), asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    @property
    def lost(self) -> Decimal:
        return self.spend.lost_usd if self.spend else Decimal(0)

    async def open(self) -> None:
        """Raises `BadInput` while an edit has left the ConfigMap unreadable."""
        if self._task and self._unreadable:
            raise BadInput("SpendUnreadable", self._unreadable)
        async with self._opening:
            if self._task is None:
                await self._read()
                await self._settle()
                self._task = asyncio.create_task(self._keep_books())

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    def hear(self, pod: str, lineage: str, claim: Claim, on_answer: Callable[[], None]) -> None:
        _, earlier = self._claims.get(pod, (lineage, Claim()))
        if claim == earlier:
            return
        if claim.needed != earlier.needed:
            self._claims.pop(pod, None)  # To the back of the line.
        self._claims[pod], self._listeners[pod] = (lineage, claim), on_answer
        self._news.set()
        if claim.needed or claim.returned != earlier.returned:
            self._urgent.set()

    def review(self) -> None:
        """For when an engine has gone."""
        self._news.set()

    def funds(self, pod: str) -> Funds | None:
        return self._funds.get(pod)

    async def _keep_books(self) -> None:
        unsure = False
        while True:
            if not unsure and await _comes(self._news, UNSETTLED_SECONDS if self.lost else REREAD_SECONDS):
                await _comes(self._urgent, GATHER_SECONDS)
            try:
                if unsure or not self._news.is_set():
                    await self._read()
                self._news.clear()
                self._urgent.clear()
                await self._settle()
                unsure = False
            except Exception:
                # The write may have landed all the same, or lost to an edit of the admin's.
                logger.exception("The spend could not be written down.", extra={"tenant": self._tenant})
                unsure = True
                await asyncio.sleep(RETRY_SECONDS)

    async def _read(self) -> None:
        """If the ConfigMap is gone, what is remembered goes into a new one."""
        stored = await self._api.get(CONFIG_MAPS, self._settings.namespace, self._name)
        if stored:
            try:
                self.spend = msgspec.json.decode(stored.get("data", {}).get("spend", ""), type=TenantSpend)
            except msgspec.DecodeError as error:
                self._unreadable = f"Nothing is granted until the admin mends {self._name}: {error}"
                raise BadInput("SpendUnreadable", self._unreadable) from None
        self._stored, self._unreadable = stored, ""

    async def _settle(self) -> None:
        claims, now = dict(self._claims), datetime.now(UTC)
        gone = [pod for pod in claims if not self._exists(pod)]
        spend = booked(
            self.spend or TenantSpend(), claims, self._exists, period_of(now, self._settings.period)
        )
        asked = annotations_of(self._stored) if self._stored else {}
        spend, annotations = settled(spend, asked, timestamp(now))
        spend, funds = allotted(spend, claims, self.ceiling)
        if spend != self.spend or annotations != asked or self._stored is None:
            await self._write(spend, annotations)
        for pod in gone:
            del self._claims[pod], self._listeners[pod]
        earlier, self._funds = self._funds, funds
        self.spend, self.room = spend, self.ceiling - spend.committed_usd
        for pod, tell in self._listeners.items():
            if funds.get(pod) != earlier.get(pod):
                tell()
        if annotations != asked:
            self._on_room()

    async def _write(self, spend: TenantSpend, annotations: dict[str, str]) -> None:
        data = {"spend": msgspec.json.format(msgspec.json.encode(spend)).decode()}
        if self._stored:
            # One write, so that a settlement is neither lost nor made twice.
            news = {"metadata": self._stored["metadata"] | {"annotations": annotations}, "data": data}
            self._stored = await self._api.update(CONFIG_MAPS, self._stored | news)
        else:
            self._stored = await self._api.create(
                CONFIG_MAPS, config_map(self._settings.namespace, self._name, data)
            )


async def _comes(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
