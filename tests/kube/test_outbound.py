"""An engine's proxy and authorities: its policy must let it go where its own clients will."""

import os
import ssl
import subprocess
import sys
from dataclasses import replace
from urllib.request import proxy_bypass

import pytest
from botocore.utils import should_bypass_proxies

from plasticity.kube.link import Want
from plasticity.kube.operator.outbound import Outbound
from tests.kube.scenes import CHECKPOINT, new_view
from tests.support.lab_proxy import DOMAIN, LOGIN, LabProxy
from tests.support.s3_server import S3Server, client_environment

PROXY = "http://proxy.lab.example:3128"


def blueprints(**values):
    view = new_view()
    engine = view.settings.engine.model_copy(update={"outbound": Outbound(**values)})
    return replace(view, settings=view.settings.model_copy(update={"engine": engine})).blueprints


def variables_of(pod):
    return {entry["name"]: entry.get("value") for entry in pod["spec"]["containers"][0]["env"]}


@pytest.mark.parametrize(
    ("host", "direct"),
    [
        ("plasticity-store.plasticity.svc", True),
        ("vllm.serving.svc.cluster.local", True),
        ("S3.Lab.example", True),
        ("lab.example", True),
        ("10.1.2.3", True),
        ("notlab.example", False),
        ("10.1.2.30", False),
        ("api.anthropic.com", False),
    ],
)
def test_the_policy_and_both_clients_agree_on_the_way(monkeypatch, host, direct):
    outbound, url = Outbound(proxy=PROXY, noProxy=("lab.example", "10.1.2.3")), f"https://{host}:8443/v1"
    monkeypatch.setattr(os, "environ", outbound.variables())

    assert outbound.first_hop(url) == (url if direct else PROXY)
    assert bool(proxy_bypass(host)) == should_bypass_proxies(url) == direct


def test_a_providers_own_address_goes_through_the_proxy_only_if_there_is_one():
    assert Outbound(proxy=PROXY).first_hop("") == PROXY
    assert Outbound().first_hop("") == ""
    assert Outbound().variables() == {}


def test_engines_and_erasers_get_the_proxy_and_sandboxes_do_not():
    pods = blueprints(proxy=PROXY, proxySecret="proxy")

    for pod in (pods.engine(), pods.eraser()):
        names = list(variables := variables_of(pod))
        assert variables["HTTPS_PROXY"] == "http://$(PROXY_USERNAME):$(PROXY_PASSWORD)@proxy.lab.example:3128"
        assert names.index("PROXY_PASSWORD") < names.index("HTTP_PROXY")
    assert "proxy" not in str(pods.sandbox(CHECKPOINT, "a", Want("actor", 0))).lower()
    assert pods.is_outdated(blueprints().engine())


@pytest.mark.skipif(not os.path.exists("/etc/ssl/certs/ca-certificates.crt"), reason="needs Debian's roots")
def test_the_s3_client_takes_the_proxy_and_trusts_its_authority_beside_the_public_ones(tmp_path):
    write = "import plasticity.store.s3 as s3; s3.S3Store('s3://plasticity').put('a', b'b', expected=None)"
    with S3Server(tmp_path) as s3, LabProxy(tmp_path, {"s3": ("127.0.0.1", s3.port)}) as proxy:
        as_windows_saves_it = "\ufeff" + proxy.authority.replace("\n", "\r\n").strip()
        outbound = Outbound(
            proxy=proxy.url.replace("://", "://{username}:{password}@".format(**LOGIN)),
            certificateAuthorities=as_windows_saves_it,
        )
        variables, bundle = outbound.variables(), str(tmp_path / "bundle")
        in_pod = variables["AWS_CA_BUNDLE"]
        variables |= client_environment(f"https://s3.{DOMAIN}")
        subprocess.run(
            [word.replace(in_pod, bundle) for word in outbound.command(sys.executable, "-c", write)],
            env={name: value.replace(in_pod, bundle) for name, value in variables.items()}
            | {"PATH": os.defpath},
            check=True,
        )

        assert s3.client().get_object(Bucket=s3.bucket, Key="a")["Body"].read() == b"b"
        assert proxy.tunnels
    assert len(ssl.create_default_context(cafile=bundle).get_ca_certs()) > 50
