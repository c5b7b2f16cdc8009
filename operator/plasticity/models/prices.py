"""The prices that a lineage is charged at, frozen when it starts."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from difflib import get_close_matches
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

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

    def lacks(self, usage: Usage) -> list[str]:
        """The prices without which this call cannot be charged."""
        return [name for name in self.unpriced if any(getattr(usage, column) for column in COLUMNS[name])]

    def cost(self, usage: Usage) -> Decimal:
        """The price of one call. A sum of calls would land in the wrong tier."""
        tier = self._reached(usage.all_input)[-1]
        return (
            usage.input * tier.input
            + usage.cache_read * tier.cache_read
            + usage.cache_write_5m * tier.cache_write_5m
            + usage.cache_write_1h * tier.cache_write_1h
            + usage.output * tier.output
        ) / MILLION

    def worst_case(self, input_tokens: int, output_tokens: int) -> Decimal:
        """The most that a call within these bounds can cost, whatever the cache does."""
        tiers = self._reached(input_tokens)
        return max(input_tokens * t.dearest_input + output_tokens * t.output for t in tiers) / MILLION

    def uncached(self) -> "PriceList":
        """The same list with every input token at the input price."""
        tiers = tuple(Tier(t.above, t.input, t.input, t.input, t.input, t.output) for t in self.tiers)
        return PriceList(f"{self.source}, without caching", tiers)

    def _reached(self, input_tokens: int) -> list[Tier]:
        return [self.tiers[0], *(tier for tier in self.tiers[1:] if input_tokens > tier.above)]


def freeze_prices(spec: "ModelSpec", on: date | None = None) -> PriceList:
    """The manifest's prices, else nominal ones for a baseline, else the list price on that day (UTC)."""
    if spec.prices is not None:
        return _flat("manifest", spec.prices)
    if not spec.paid:
        from plasticity.api.model import Prices

        return _flat("nominal", Prices.model_validate(NOMINAL))
    if spec.provider == "openai-compatible":
        raise _unpriced("an openai-compatible server has no list price")
    return _listed(spec, on or datetime.now(UTC).date())


def completed(frozen: PriceList, given: "Prices | None", owner: str) -> PriceList:
    """Takes on the prices that were missing. No other may change."""
    for name, value in (given.model_dump(exclude_none=True) if given else {}).items():
        price, began = Decimal(str(value)), getattr(frozen.tiers[0], COLUMNS[name][0])
        if name in frozen.unpriced:
            tiers = tuple(replace(tier, **dict.fromkeys(COLUMNS[name], price)) for tier in frozen.tiers)
            frozen = PriceList(
                frozen.source, tiers, tuple(other for other in frozen.unpriced if other != name)
            )
        elif price != began:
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
    missing = [name for name, price in prices.model_dump().items() if price is None and prices.input]
    return PriceList(source, (tier,), tuple(missing))


def _listed(spec: "ModelSpec", on: date) -> PriceList:
    from genai_prices import __version__
    from genai_prices.types import TimeOfDateConstraint

    model = _find(spec)
    periods = model.prices if isinstance(model.prices, list) else []
    if any(isinstance(period.constraint, TimeOfDateConstraint) for period in periods):
        raise _unpriced(f"the price of {spec.name} changes with the time of day")
    listed = model.get_prices(datetime.combine(on, time(), UTC))
    if not listed.input_mtok or not listed.output_mtok:
        raise _unpriced(f"{spec.name} has no list price for both input and output tokens")
    source = f"genai-prices {__version__}, {spec.provider}/{model.id} on {on}"
    # A list names a price for writes only where they cost more than other input.
    return PriceList(source, _tiers(listed), ("cacheRead",) if listed.cache_read_mtok is None else ())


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
