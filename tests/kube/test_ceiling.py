"""Engines' purses against the operator's books, with late and lost messages, and engines that vanish."""

import asyncio
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.kube.engine.purse import Purse
from plasticity.kube.link import Claim
from plasticity.kube.operator.spend import Holding, TenantSpend, allotted, booked, period_of


class Tenant:
    def __init__(self, ceiling):
        self.ceiling, self.period, self.billed = Decimal(ceiling), "2030-01", Decimal(0)
        self.spend, self.claims, self.funds = TenantSpend(), {}, {}
        self.purses, self.calls, self.pods = {}, {}, {}

    def pod(self, seat):
        if seat not in self.pods:
            self.pods[seat] = pod = f"pod-{len(self.calls)}"
            self.purses[pod], self.calls[pod] = Purse(lambda: None), []
        return self.pods[seat]

    def call(self, seat, usd):
        pod = self.pod(seat)
        self.calls[pod].append((Decimal(usd), asyncio.create_task(self.purses[pod].reserve(Decimal(usd)))))

    def in_flight(self, pod):
        return [(worst, task) for worst, task in self.calls[pod] if task.done()]

    def land(self, seat, usd):
        pod = self.pod(seat)
        for worst, task in self.in_flight(pod)[:1]:
            self.calls[pod].remove((worst, task))
            self.billed += min(worst, usd)
            self.purses[pod].settle(worst, min(worst, Decimal(usd)))

    def report(self, seat, _=0):
        self.claims[self.pod(seat)] = "lineage", self.purses[self.pod(seat)].claim()

    def book(self, *_):
        spend = booked(self.spend, self.claims, self.purses.__contains__, self.period)
        self.spend, self.funds = allotted(spend, self.claims, self.ceiling)

    def order(self, seat, _=0):
        if funds := self.funds.get(self.pod(seat)):
            self.purses[self.pod(seat)].hear(funds)

    def vanish(self, seat, _=0):
        pod = self.pod(seat)
        self.billed += sum(worst for worst, _ in self.in_flight(pod))
        del self.purses[self.pods.pop(seat)]

    def restart_operator(self, *_):
        self.claims, self.funds = {}, {}

    async def talk(self, rounds=6):
        for _ in range(rounds):
            await asyncio.sleep(0)
            for step in self.report, self.book, self.order:
                for seat in list(self.pods):
                    step(seat)
        await asyncio.sleep(0)


ACTIONS = ["call", "land", "report", "book", "order"] * 4 + ["vanish", "restart_operator"]
STEPS = st.sampled_from(list(product(ACTIONS, range(2), range(1, 10))))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 60), st.lists(STEPS, min_size=80, max_size=200))
def test_no_order_of_events_passes_the_ceiling(ceiling, steps):
    async def play():
        tenant = Tenant(ceiling)
        for action, seat, usd in steps:
            getattr(tenant, action)(seat, usd)
            await asyncio.sleep(0)
            at_risk = sum(worst for pod in tenant.purses for worst, _ in tenant.in_flight(pod))
            assert tenant.billed + at_risk <= tenant.spend.committed_usd <= ceiling

    asyncio.run(play())


async def test_the_ceiling_can_be_used_up_and_an_idle_engine_gives_way():
    tenant = Tenant(100)
    tenant.call("idle", 20)
    await tenant.talk()
    tenant.land("idle", 1)
    assert tenant.spend.engines[tenant.pod("idle")].granted == 40

    busy = tenant.purses[tenant.pod("busy")]
    for _ in range(11):
        tenant.call("busy", 9)
        await tenant.talk()
        tenant.land("busy", 9)
    assert (tenant.billed, busy.shortfall) == (100, None)

    tenant.call("busy", 9)
    await tenant.talk()
    assert (busy.shortfall, tenant.spend.spent_usd, tenant.spend.held_usd) == (9, 100, 0)


async def test_a_call_waits_for_another_engines_call_that_may_leave_room():
    tenant = Tenant(10)
    tenant.call("first", 8)
    await tenant.talk()
    tenant.call("second", 8)
    await tenant.talk()
    second = tenant.pod("second")
    assert (tenant.in_flight(second), tenant.purses[second].shortfall) == ([], None)

    tenant.land("first", 1)
    await tenant.talk()
    assert tenant.in_flight(second)


@pytest.mark.parametrize(("closes", "lost"), [(True, 0), (False, 17)])
async def test_what_an_engine_does_not_hand_back_counts_as_lost(closes, lost):
    tenant = Tenant(100)
    tenant.call(0, 10)
    await tenant.talk()
    tenant.land(0, 3)
    if closes:
        tenant.purses[tenant.pod(0)].close()
    await tenant.talk()
    tenant.vanish(0)
    tenant.book()
    tenant.book()

    assert tenant.spend == TenantSpend("2030-01", Decimal(3), Decimal(lost))


def test_a_new_period_starts_from_zero_but_for_what_is_held():
    engines = {"pod": Holding("one", Decimal(30), Decimal(20))}
    claims = {"pod": ("one", Claim(Decimal(30), Decimal(22)))}
    spend = booked(
        TenantSpend("2030-01", Decimal(90), Decimal(5), engines), claims, lambda _: True, "2030-02"
    )

    assert (spend.spent_usd, spend.lost_usd, spend.held_usd) == (2, 0, 8)


def test_periods_are_named_by_the_calendar():
    moment = datetime(2027, 1, 1, tzinfo=UTC)
    names = [period_of(moment, period) for period in ("day", "week", "month", "quarter", "year")]
    assert names == ["2027-01-01", "2026-W53", "2027-01", "2027-Q1", "2027"]


def test_an_engine_that_held_nothing_leaves_a_plain_zero():
    settled = Holding("lineage", Decimal("0.0221412"), Decimal("0.0037341"), Decimal("0.0184071"))
    spend = booked(TenantSpend("2030-01", engines={"pod": settled}), {}, lambda _: False, "2030-01")

    assert str(spend.lost_usd) == "0"
