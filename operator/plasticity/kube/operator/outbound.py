"""How engines and erasers get out of a private network: its proxy, and its certificate authorities."""

from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from plasticity.api.resource import Resource
from plasticity.kube.operator.objects import Object

_BUNDLE = "/tmp/authorities.pem"
# Before Python starts, as aiohttp reads the file on import. The S3 client trusts one file and nothing else.
_WRITE_BUNDLE = (
    f'{{ cat /etc/ssl/certs/ca-certificates.crt; printenv PLASTICITY_AUTHORITIES; }} >{_BUNDLE} && exec "$@"'
)


class Outbound(Resource):
    proxy: str = ""
    proxy_secret: str = ""
    no_proxy: tuple[str, ...] = ()
    certificate_authorities: str = ""

    def first_hop(self, url: str) -> str:
        """Where a connection for that URL goes, by the rule that the engine's clients apply to NO_PROXY."""
        with suppress(ValueError):  # A bad URL is named when its egress rule is made.
            host = urlsplit(url).hostname or ""
            if self.proxy and not proxy_bypass_environment(host, {"no": self._direct_hosts()}):
                return self.proxy
        return url

    def variables(self) -> Object:
        """Values, or their sources. The kubelet fills in each `$(NAME)` from a variable before it."""
        variables: Object = {}
        if proxy := self.proxy:
            if self.proxy_secret:
                for key in ("username", "password"):
                    source = {"name": self.proxy_secret, "key": key}
                    variables[f"PROXY_{key.upper()}"] = {"secretKeyRef": source}
                proxy = proxy.replace("://", "://$(PROXY_USERNAME):$(PROXY_PASSWORD)@")
            variables |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": self._direct_hosts()}
        if self.certificate_authorities:
            variables["PLASTICITY_AUTHORITIES"] = self.certificate_authorities.replace("\ufeff", "")
            variables |= {"SSL_CERT_FILE": _BUNDLE, "AWS_CA_BUNDLE": _BUNDLE}
        return variables

    def command(self, *words: str) -> list[str]:
        return ["sh", "-c", _WRITE_BUNDLE, "sh", *words] if self.certificate_authorities else list(words)

    def _direct_hosts(self) -> str:
        return ",".join((".svc", ".cluster.local", *self.no_proxy))
