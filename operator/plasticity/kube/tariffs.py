"""What a tenant is charged for a model. The admin decides that, whatever a manifest or a store may say."""

from urllib.parse import urlsplit

from plasticity.api.model import ModelSpec, Prices
from plasticity.api.resource import Resource


class Tariff(Resource):
    host: str | None = None
    """Of a `baseUrl`, with a port or for all. None stands for the provider's own address."""
    name: str | None = None
    prices: Prices | None = None
    """None stands for the list price."""

    def covers(self, model: ModelSpec) -> bool:
        if self.name not in (None, model.name):
            return False
        if model.base_url is None:
            return self.host is None
        try:
            url = urlsplit(model.base_url)
            port = url.port or (443 if url.scheme == "https" else 80)
        except ValueError:
            return False
        return self.host is not None and self.host in (url.hostname, f"{url.hostname}:{port}")


def find_tariff(tariffs: list[Tariff], model: ModelSpec) -> Tariff | None:
    """None for a `baseUrl` that the admin has not allowed."""
    listed = Tariff() if model.base_url is None else None
    return next((tariff for tariff in tariffs if tariff.covers(model)), listed)
