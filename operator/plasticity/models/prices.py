"""The prices that a lineage is charged at, frozen when it starts."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from difflib import get_close_matches
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import astuple, replace

from plasticity.errors import BadInput
from plasticity.models.interface import Usage

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic, ModelInfo, ModelPrice

    # Every command that reads a store imports this module, and pydantic would double its time.
    from plasticity.api.model import ModelSpec, Prices

MILLION = 1_000_000
NOMINAL = {"input": 1, "cacheRead": 1, "cacheWrite": 1, "output": 5}
COLUMNS = {
    "input": ("input",),
    "cacheRead": ("cache_read",),
    "cacheWrite": ("cache_write_5m", "cache_write_1h"),
    "output": ("output",),
}
"""The fields of a `Tier`, and of a `Usage`, that each price of a manifest stands for."""
DATE_SUFFIX = re.compile(r"-(\d{8}|\d{4}-\d{2}-\d{2})$")


class Tier(Struct, frozen=True):
    """USD per million tokens, for every token of a call whose whole input is longer than `above`."""

    above: int
    input: Decimal
    cache_read: Decimal
    cache_write_5m: Decimal
    cache_write_1h: Decimal
    output: Decimal

    @property
    def dearest_input(self) -> Decimal:
        return max(self.input, self.cache_read, self.cache_write_5m, self.cache_write_1h)


class PriceList(Struct, frozen=True):
    source: str
    tiers: tuple[Tier, ...]
    """In rising order of `above`. The first is the base price."""
    unpriced: tuple[str, ...] = ()
    """Cache prices that nobody gave. The input price stands in for them in estimates, but on no bill."""
    flex: tuple[Tier, ...] = ()
    """In place of `tiers`, for a call that the flex tier served."""

    def lacks(self, usage: Usage) -> list[str]:
        """The prices without which this call cannot be charged."""
        return [name for name in self.unpriced if any(getattr(usage, column) for column in COLUMNS[name])]

    def cost(self, usage: Usage, flex: bool = False) -> Decimal:
        """The price of one call. A sum of calls would land in the wrong tier."""
        tier = _reached((flex and self.flex) or self.tiers, usage.all_input)[-1]
        return (
            usage.input * tier.input
            + usage.cache_read * tier.cache_read
            + usage.cache_write_5m * tier.cache_write_5m
            + usage.cache_write_1h * tier.cache_write_1h
            + usage.output * tier.output
        ) / MILLION

    def worst_case(self, input_tokens: int, output_tokens: int) -> Decimal:
        """The most that a call within these bounds can cost, whatever the cache or the tier does."""
        tiers = _reached(self.tiers, input_tokens)
        return max(input_tokens * t.dearest_input + output_tokens * t.output for t in tiers) / MILLION

    def uncached(self) -> "PriceList":
        """The same list with every input token at the input price."""
        tiers, flex = (
            tuple(Tier(t.above, t.input, t.input, t.input, t.input, t.output) for t in each)
            for each in (self.tiers, self.flex)
        )
        return PriceList(f"{self.source}, without caching", tiers, flex=flex)


def _reached(tiers: tuple[Tier, ...], input_tokens: int) -> list[Tier]:
    return [tiers[0], *(tier for tier in tiers[1:] if input_tokens > tier.above)]


def freeze_prices(spec: "ModelSpec", on: date | None = None) -> PriceList:
    """The manifest's prices, else nominal ones for a baseline, else the list price on that day (UTC)."""
    if spec.prices is not None:
        if spec.service_tier and not spec.prices.flex_factor:
            raise BadInput(
                "UnknownPrices",
                "spec.model.prices.flexFactor is required with serviceTier, such as 0.5 for half price.",
            )
        return _flat("manifest", spec.prices)
    if not spec.paid:
        from plasticity.api.model import Prices

        return _flat("nominal", Prices.model_validate(NOMINAL))
    if spec.provider == "openai-compatible":
        raise _unpriced("an openai-compatible server has no list price")
    return _listed(spec, on or datetime.now(UTC).date())


def completed(frozen: PriceList, given: "Prices | None", owner: str) -> PriceList:
    """Takes on the prices that were missing. No other may change."""
    base = frozen.tiers[0]
    share = frozen.flex[0].output / base.output if frozen.flex and base.output else None
    for name, value in (given.model_dump(exclude_none=True) if given else {}).items():
        price, began = Decimal(str(value)), getattr(base, COLUMNS[name][0]) if name in COLUMNS else share
        if name in frozen.unpriced:
            tiers, flex = (
                tuple(replace(tier, **dict.fromkeys(COLUMNS[name], price * factor)) for tier in each)
                for each, factor in ((frozen.tiers, 1), (frozen.flex, share or 1))
            )
            frozen = PriceList(frozen.source, tiers, tuple(n for n in frozen.unpriced if n != name), flex)
        elif began not in (price, None):
            raise BadInput(
                "ExperimentChanged",
                f"spec.model.prices.{name} is {value:g}, but {owner} began with {float(began):g}. "
                "Put it back.",
            )
    return frozen


def unpriced_cache(prices: PriceList, missing: list[str]) -> BadInput:
    # What is written to the cache will be read next.
    wanted = " and ".join(
        f"spec.model.prices.{name}" for name in prices.unpriced if name in {"cacheRead", *missing}
    )
    base = prices.tiers[0]
    return BadInput(
        "UnpricedCache",
        f"The provider reports cached tokens, and they have no price. Add {wanted}, in USD per million "
        f"tokens, beside the prices {float(base.input):g} for input and {float(base.output):g} for output. "
        "If they cost what other input does, give that price. The replies so far are kept.",
    )


def _unpriced(why: str) -> BadInput:
    return BadInput(
        "UnknownPrices",
        f"spec.model.prices is required: {why}. Give {{input: …, cacheRead: …, output: …}} in USD per "
        "million tokens.",
    )


def _flat(source: str, prices: "Prices") -> PriceList:
    def exact(price: float | None) -> Decimal:
        return Decimal(str(prices.input if price is None else price))

    write = exact(prices.cache_write)
    tier = Tier(0, exact(prices.input), exact(prices.cache_read), write, write, exact(prices.output))
    # Where input is free, as on a server of one's own, so is the cache.
    missing = [name for name in COLUMNS if prices.model_dump()[name] is None and prices.input]
    flex = Tier(0, *(price * exact(prices.flex_factor) for price in astuple(tier)[1:]))
    return PriceList(source, (tier,), tuple(missing), (flex,) if prices.flex_factor else ())


def _listed(spec: "ModelSpec", on: date) -> PriceList:
    from genai_prices import __version__
    from genai_prices.types import TimeOfDateConstraint

    model = _find(spec)
    periods = model.prices if isinstance(model.prices, list) else []
    if any(isinstance(period.constraint, TimeOfDateConstraint) for period in periods):
        raise _unpriced(f"the price of {spec.name} changes with the time of day")
    listed = model.get_prices(midnight := datetime.combine(on, time(), UTC))
    if not listed.input_mtok or not listed.output_mtok:
        raise _unpriced(f"{spec.name} has no list price for both input and output tokens")
    source = f"genai-prices {__version__}, {spec.provider}/{model.id} on {on}"
    flex = _tiers(model.get_prices(midnight, {"service_tier": "flex"})) if spec.service_tier else ()
    if flex == _tiers(listed):
        raise _unpriced(f"the list has no flex price for {spec.name} on {on}, and it may have no such tier")
    # A list names a price for writes only where they cost more than other input.
    return PriceList(source, _tiers(listed), ("cacheRead",) if listed.cache_read_mtok is None else (), flex)


def _find(spec: "ModelSpec") -> "ModelInfo":
    """genai-prices alone matches by prefix, which would price a mistyped or newer model as another."""
    from genai_prices.data import providers

    provider = next(provider for provider in providers if provider.id == spec.provider)
    model = provider.find_model(spec.name)
    if model and {spec.name, DATE_SUFFIX.sub("", spec.name)} & {model.id, *_aliases(model.match)}:
        return model
    close = get_close_matches(spec.name, [known.id for known in provider.models], n=1)
    hint = f" (is spec.model.name meant to be {close[0]}?)" if close else ""
    raise _unpriced(f"the price list has no {spec.provider} model {spec.name!r}{hint}")


def _aliases(match: "MatchLogic") -> list[str]:
    from genai_prices.types import ClauseEquals, ClauseOr, ClauseStartsWith

    match match:
        case ClauseEquals(name) | ClauseStartsWith(name):
            return [name]
        case ClauseOr(clauses):
            return [name for clause in clauses for name in _aliases(clause)]
    return []


def _tiers(listed: "ModelPrice") -> tuple[Tier, ...]:
    from genai_prices.types import TieredPrices, calc_unit_price

    def given(*choices: Decimal | TieredPrices | None) -> Decimal | TieredPrices:
        return next(price for price in choices if price is not None)

    columns = (
        given(listed.input_mtok),
        given(listed.cache_read_mtok, listed.input_mtok),
        given(listed.cache_write_mtok, listed.input_mtok),
        given(listed.cache_write_1h_mtok, listed.cache_write_mtok, listed.input_mtok),
        given(listed.output_mtok),
    )
    starts = {tier.start for price in columns if isinstance(price, TieredPrices) for tier in price.tiers}
    return tuple(
        Tier(start, *(calc_unit_price(price, 1, start + 1, 1) for price in columns))
        for start in sorted({0, *starts})
    )
