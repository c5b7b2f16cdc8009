import asyncio
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.models.interface import CallFailed, Reply, Usage
from plasticity.models.ledger import book, committed_usd, confirmed_usd, learning
from plasticity.money.budget import Budget, OutOfBudget
from plasticity.money.pace import Pace
from plasticity.store.bookings import ledger_of
from plasticity.store.events import CallLost, CallSent, Discarded, Replied

quick = settings(derandomize=True, deadline=None, max_examples=200)
calls = st.tuples(
    st.integers(1, 30), st.integers(0, 100), st.integers(0, 5), st.integers(0, 3), st.booleans()
)


@quick
@given(st.integers(0, 200), st.lists(calls, max_size=30))
def test_spend_never_passes_the_limit_and_only_a_call_that_cannot_fit_is_refused(limit, planned):
    budget, exposed = Budget(Decimal(limit), Decimal(0)), []

    async def call(worst, percent, ticks, rank):
        try:
            await budget.reserve(Decimal(worst), rank)
        except OutOfBudget:
            assert worst > budget.left
            return
        exposed.append(worst)
        try:
            assert budget.committed + sum(exposed) <= limit
            for _ in range(ticks):
                await asyncio.sleep(0)
        finally:
            exposed.remove(worst)
            budget.settle(Decimal(worst), Decimal(worst * percent) / 100)

    async def all_at_once():
        tasks = [asyncio.create_task(call(*each[:4])) for each in planned]
        for task, each in zip(tasks, planned, strict=True):
            await asyncio.sleep(0)
            if each[4]:
                task.cancel()
        ends = await asyncio.gather(*tasks, return_exceptions=True)
        assert not [end for end in ends if isinstance(end, Exception)]
        await asyncio.wait_for(budget.reserve(budget.left, 0), 120)  # Nothing is left reserved.

    asyncio.run(all_at_once())


async def test_room_goes_to_the_earliest_checkpoint():
    budget = Budget(Decimal(10), Decimal(0))
    await budget.reserve(Decimal(10), 0)
    late, early = (asyncio.create_task(budget.reserve(Decimal(6), rank)) for rank in (2, 1))
    await asyncio.sleep(0)
    budget.settle(Decimal(10), Decimal(1))
    await early
    assert not late.done()
    budget.set_limit(Decimal(13))
    await late


@quick
@given(st.lists(st.sampled_from(["reply", "set-aside", "refused", "cut-off", "killed", "discard"])))
def test_every_dollar_lands_in_exactly_one_account(fates):
    reply = Reply("model", Usage(input=1))
    endings = {
        "reply": [Replied("", reply, Decimal(1))],
        "set-aside": [Replied("", reply, Decimal(1), set_aside=True)],
        "refused": [CallLost("rate-limit", maybe_billed=False)],
        "cut-off": [CallLost("connection", maybe_billed=True)],
        "killed": [],
    }
    events = [
        event
        for fate in fates
        for event in ([Discarded("")] if fate == "discard" else [CallSent(0, Decimal(100)), *endings[fate]])
    ]
    book(accounts := {}, ledger_of(events), "train")
    since_discard = " ".join(fates).rpartition("discard")[2].split()
    assert learning(accounts).usd == since_discard.count("reply")
    assert confirmed_usd(accounts) == fates.count("reply") + fates.count("set-aside")
    assert committed_usd(accounts) - confirmed_usd(accounts) == 100 * (
        fates.count("cut-off") + fates.count("killed")
    )


async def test_concurrency_halves_once_when_the_provider_pushes_back_and_then_recovers():
    pace, in_flight, peaks = Pace(), [], []

    async def call(failure=None):
        async with pace.slot():
            in_flight.append(1)
            await asyncio.sleep(0)
            peaks.append(len(in_flight))
            in_flight.pop()
            if failure:
                raise failure

    limited = CallFailed("rate-limit", "", maybe_billed=False)
    await asyncio.gather(*(call(limited) for _ in range(16)), return_exceptions=True)
    peaks.clear()
    await asyncio.gather(*(call() for _ in range(200)))
    assert peaks[0] == 8
    assert max(peaks) > 16


async def test_retry_after_holds_every_call_back():
    pace = Pace()
    with pytest.raises(CallFailed):
        async with pace.slot():
            raise CallFailed("rate-limit", "", maybe_billed=False, retry_after=60)
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.05), pace.slot():
            pass
