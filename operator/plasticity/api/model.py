"""A model in a manifest. Field docstrings become `kubectl explain` and the field reference."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from plasticity.api.baselines import SCRIPTS, is_paid
from plasticity.api.request_extras import check_body, check_headers, check_query
from plasticity.api.resource import Resource

Provider = Literal["anthropic", "openai", "google", "openai-compatible", "baseline"]
Price = Annotated[float, Field(ge=0, le=100_000)]
HeaderValue = Annotated[str, Field(pattern=r"^[!-~]([ -~]*[!-~])?$", max_length=1000)]
SETTINGS = {"temperature", "top_p", "service_tier", "extra_body", "headers"}
"""The fields that are added to every request as they are."""
_CHECKS: dict[str, Callable[[Any], None]] = {
    "extra_body": check_body,
    "headers": check_headers,
    "base_url": check_query,
}


class SecretKeyRef(Resource):
    name: str = Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)
    """A Secret in the Lineage's namespace."""
    key: str = Field(default="api-key", pattern=r"^[-._a-zA-Z0-9]+$", max_length=253)
    """The entry of that Secret that holds the key."""


class Prices(Resource):
    input: Price
    """USD per million input tokens that no cache served."""
    output: Price
    """USD per million output tokens, reasoning included."""
    cache_read: Price | None = None
    """USD per million tokens read from the cache. A run that needs it stalls until it is added."""
    cache_write: Price | None = None
    """USD per million tokens written to the cache. A run that needs it stalls until it is added."""
    flex_factor: float | None = Field(default=None, gt=0, le=1)
    """What a call on the flex tier costs, as a share of these prices. Required with `serviceTier`."""


class ModelSpec(Resource):
    provider: Provider
    """Whose API to call. `baseline` is a free scripted agent and no language model."""
    name: str = Field(min_length=1, max_length=200)
    """The provider's name for the model. For `baseline`: `random` or `learner`, or on tasks `reference`."""
    api_key_secret_ref: SecretKeyRef | None = None
    """Where a cluster run finds its key. A local run reads the provider's usual variable instead."""
    api_key_env: str | None = Field(default=None, pattern=r"^PLASTICITY_[A-Z0-9_]+$", max_length=100)
    """Another variable in which a local run finds its key. Its name must begin with `PLASTICITY_`."""
    base_url: str | None = Field(
        default=None, pattern=r"^https?://[^\s@/?#]+([/?][^\s#]*)?$", max_length=2000
    )
    """The address of another server. A local run sends it the key in `PLASTICITY_API_KEY` or `apiKeyEnv`."""
    max_output_tokens: int | None = Field(default=None, ge=16, le=2_000_000)
    """The most that one call may write, reasoning included. Defaults to the model's maximum, if known."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How hard the model thinks. Defaults to the provider's own default."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """The sampling temperature. Defaults to the provider's own default."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """The share of probability that sampling draws from. Defaults to the provider's own default."""
    service_tier: Literal["flex"] | None = None
    """Asks for the slower, cheaper tier. Each call is priced as the tier that its reply names."""
    extra_body: dict[str, JsonValue] | None = Field(default=None, max_length=64)
    """More fields for each request's body. Any that could break the budget or reach the web are refused."""
    headers: dict[str, HeaderValue] | None = Field(default=None, max_length=16)
    """More headers for each request. They are stored with the results, so they are not for secrets."""
    text_tool_calls: bool = False
    """Also accept a tool call written as text after `FINAL_TOOL_CALL_JSON:`."""
    prices: Prices | None = None
    """Replaces the built-in price list. Required for a model that the list lacks."""

    @field_validator("extra_body", "headers", "base_url")
    @classmethod
    def _check_extras(cls, value: Any, about: ValidationInfo) -> Any:
        if value is not None:
            _CHECKS[str(about.field_name)](value)
        return value

    @model_validator(mode="after")
    def _check_provider(self) -> Self:
        if self.provider == "openai-compatible" and self.base_url is None:
            raise ValueError("baseUrl is required for provider openai-compatible")
        if not self.paid and self.name not in SCRIPTS:
            raise ValueError("name must be random, learner or reference for provider baseline")
        if not self.paid and self.settings:
            raise ValueError(f"{min(self.settings)} does not apply to provider baseline")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=SETTINGS, exclude_none=True)

    @property
    def paid(self) -> bool:
        """A script needs no key and no budget, and its prices are nominal."""
        return is_paid(self.provider)
