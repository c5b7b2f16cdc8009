"""One lineage starts under release 0.1.0. In the middle of its games come an upgrade, a restart of the API
server, all of the guide to running a lab, with its uninstall, and an install from `helm template`
behind a proxy.
"""

import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import SimpleNamespace

import pytest
import yaml
from botocore.exceptions import ClientError

from plasticity.kube.operator.settlements import REFUSAL, REQUEST
from tests.cluster.installation import (
    HERE,
    ROOT,
    admin,
    apply_template,
    chart_options,
    clear,
    credentials,
    forwarded_store,
    helm,
    spend_of,
)
from tests.cluster.kubectl import HANG_SECONDS, Failed, Namespace, run, until
from tests.cluster.scripted_model import hex_games
from tests.support.lab_proxy import DOMAIN, LOGIN, LabProxy
from tests.support.reader import KEY, Reader, page

pytestmark = pytest.mark.cluster
namespace = Namespace("upgrades")

ALONE = INSTALLS = True
RELEASE_COMMIT = "5ef48ac"
RELEASE_IMAGES = {part: f"localhost/plasticity-{part}:0.1.0" for part in ("operator", "engine", "sandbox")}
LAB_GUIDE, _, UNINSTALL = page("guides/run-a-lab.md").partition("## Uninstall")
TENANTS = ["upgrades"]  # Each takes seconds to set up, so the others come last.
OWN_KEYS = {
    "MINIO_ROOT_USER": "root-of-the-admins-own",
    "MINIO_ROOT_PASSWORD": "-a/root@password:with$odd'characters",
    "upgrades.AWS_ACCESS_KEY_ID": "tenant-of-the-admins",
    "upgrades.AWS_SECRET_ACCESS_KEY": "-a/tenant+password:with$odd'characters",
}


def uids(lineage):
    return {pod["metadata"]["uid"] for pod in lineage.pods().values()}


def create_secret(place, name, entries):
    place.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries})


def install_release(folder):
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE_COMMIT, "charts", "crds"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    values = yaml.safe_load(run("git", "-C", ROOT, "show", f"{RELEASE_COMMIT}:tests/cluster/values.yaml"))
    for part, image in RELEASE_IMAGES.items():
        values[part]["image"] = image
    (folder / "values.yaml").write_text(yaml.safe_dump(values))
    clear(folder)
    helm("install", tenants=TENANTS, chart=folder / "charts/plasticity", values=folder / "values.yaml")


@pytest.fixture(scope="module")
def old(serve_model, tmp_path_factory):
    """One game is recorded and the second is under way when the chart is upgraded."""
    install_release(tmp_path_factory.mktemp("release"))
    model = serve_model()
    model.hold("actor", from_call=2)
    lineage = namespace.lineage(
        "old", model.spec(namespace), hex_games(train=3), parallelism=1, deletionPolicy="Delete"
    )
    with forwarded_store() as store:
        while True:
            model.wait_for_held()
            if games := store.command("games", lineage):
                break
            model.answer_held()
    pods = until(lambda: len(found := uids(lineage)) == 3 and found)
    keys = credentials(namespace)

    run("kubectl", "apply", "-f", ROOT / "crds")
    helm(
        "upgrade",
        "engine.image=localhost/absent:test",
        "sandbox.image=localhost/absent:test",
        tenants=TENANTS,
    )
    return SimpleNamespace(model=model, lineage=lineage, pods=pods, games=games, keys=keys)


def test_an_upgrade_replaces_keys_that_could_be_guessed_but_not_under_an_engine(old):
    assert old.keys["AWS_ACCESS_KEY_ID"] == "plasticity-upgrades"
    assert re.fullmatch("[0-9a-f]{20}", credentials(namespace)["AWS_ACCESS_KEY_ID"])
    assert re.fullmatch("[0-9a-f]{20}", credentials(admin)["MINIO_ROOT_USER"])
    with forwarded_store() as store:
        assert store.command("games", old.lineage) == old.games
        assert store.client_with(old.keys).list_objects_v2(Bucket="plasticity-upgrades")["Contents"]


def test_new_values_reach_only_lineages_that_have_not_started(old):
    new = namespace.lineage("new", {"provider": "baseline", "name": "random"}, hex_games())

    assert "engine image localhost/absent:test" in new.wait_for_stall("ImageUnavailable")
    new.delete()
    old.model.answer_held()
    old.model.wait_for_held()
    assert uids(old.lineage) == old.pods
    assert old.lineage.status["images"] == {part: RELEASE_IMAGES[part] for part in ("engine", "sandbox")}


def test_a_tenant_at_work_cannot_be_removed(old):
    with pytest.raises(Failed, match="Before you remove the tenant upgrades"):
        helm("upgrade", tenants=["another"])


def test_games_go_on_through_a_restart_of_the_api_server(old):
    if "CLUSTER_DIR" not in os.environ:
        pytest.skip("only the built-in cluster's API server can be restarted")
    run(HERE / "node/cluster", "kill-apiserver")
    old.model.answer_held()
    old.model.wait_for_held()

    until(lambda: Decimal(spend_of("upgrades")["spentUsd"]) == old.model.bill)
    assert uids(old.lineage) == old.pods


def test_the_guide_leads_from_a_tenant_to_a_researchers_verdict(old, serve_model, tmp_path):
    model, team = serve_model(key=KEY), Namespace("roomy")
    stand_ins = {
        r"(?s)for part in .*?done\n": "",  # tests/cluster/run has built the images.
        r"registry.example.org/(plasticity-\w+):[\d.]+": r"localhost/\1:test",
        "vision": team.name,
        "tenants:\n": f"tenants:\n  - name: {namespace.name}\n",
        "-f lab.yaml": f"{shlex.join(chart_options())} -f lab.yaml",
        "endpoint=anthropic": f"endpoint={model.model('anthropic')['baseUrl']}",
        r"--timeout=\d+h": f"--timeout={HANG_SECONDS}s",
    }
    said = Reader(tmp_path, model, replicates=1).follow(LAB_GUIDE, stand_ins)

    assert "hex-baseline-001" in said and "whether new learns more than old" in said
    assert {"new-or-old-old-1", "new-or-old-new-1"} <= set(os.listdir(tmp_path / "runs"))
    assert "client-key" not in (tmp_path / "roomy.kubeconfig").read_text()
    until(lambda: Decimal(spend_of(team.name)["spentUsd"]) == model.bill > 0)
    spend = admin.get("configmap", "plasticity-spend-roomy")
    # Nothing is lost here, so the operator refuses the settlement, but it may take a minute to look.
    assert {REQUEST, REFUSAL} & set(spend["metadata"]["annotations"])
    assert uids(old.lineage) == old.pods
    team.kubectl("delete", "studies,lineages", "--all")


def test_uninstalling_strands_nothing(old, tmp_path):
    def landed_once_pausing():
        until(lambda: old.lineage.status["state"] == "Pausing")
        old.model.release()

    with ThreadPoolExecutor() as threads:
        landing = threads.submit(landed_once_pausing)
        Reader(tmp_path, old.model).follow(UNINSTALL)
        landing.result()
    assert not run("kubectl", "get", "pods", "-A", "-l", "app.kubernetes.io/managed-by=plasticity")
    assert not admin.kubectl("get", "jobs,deployments,statefulsets,secrets")
    assert old.lineage.status["state"] == "Suspended"
    assert not namespace.get("lineage", "old")["metadata"].get("finalizers")


@pytest.fixture(scope="module")
def templated(old, serve_model, tmp_path_factory):
    host, model = os.environ["CLUSTER_NODE_IP"], serve_model()
    with LabProxy(tmp_path_factory.mktemp("proxy"), {"model": (host, model.port)}, host) as proxy:
        create_secret(admin, "own-keys", OWN_KEYS)
        create_secret(namespace, "proxy", LOGIN)
        outbound = {"proxy": proxy.url, "proxySecret": "proxy", "noProxy[0]": host}
        outbound["certificateAuthorities"] = proxy.authority
        settings = [f"engine.outbound.{name}={value}" for name, value in outbound.items()]
        settings.append("bundledStore.keysSecret=own-keys")
        apply_template(*settings, tenants=TENANTS)
        yield SimpleNamespace(settings=settings, model=model, proxy=proxy)


def test_applying_the_template_again_disturbs_no_game_behind_a_proxy(old, templated):
    def state():
        pods = {pod["metadata"]["uid"] for pod in admin.get("pods")["items"]} | uids(lineage)
        return pods, credentials(admin, "plasticity-token-key"), credentials(namespace)

    model = templated.model
    model.hold("actor", from_call=2)
    spec = model.spec(namespace, "proxied", baseUrl=f"https://model.{DOMAIN}/v1")
    lineage = namespace.lineage("proxied", spec, hex_games(), parallelism=1, deletionPolicy="Delete")
    model.wait_for_held()
    before = state()
    assert "created" not in apply_template(*templated.settings, tenants=TENANTS)
    assert state() == before
    assert {f"upgrades.{name}": value for name, value in before[-1].items()}.items() < OWN_KEYS.items()

    ways = {"proxy": templated.proxy.url.removeprefix("http://"), "model": f"{model.host}:{model.port}"}
    assert namespace.reached_from("proxied-engine", ways) == {"proxy"}
    old.lineage.patch(suspend=False)
    model.release()
    lineage.wait("Complete")
    assert set(templated.proxy.tunnels) == {f"model.{DOMAIN}:443"}
    with forwarded_store() as store:
        assert store.command("verify", lineage)["games"] == 1
        lineage.delete()
        assert not store.objects(lineage)


def test_the_lineage_of_the_release_completes_with_all_its_records(old, templated):
    old.lineage.wait("Complete")
    with forwarded_store() as store:
        costs = store.command("costs", old.lineage)
        assert store.command("verify", old.lineage)["games"] == 3
        assert store.command("games", old.lineage)[:1] == old.games
        with pytest.raises(ClientError, match="InvalidAccessKeyId"):
            store.client_with(old.keys).list_objects_v2(Bucket="plasticity-upgrades")
    assert costs["total"] == pytest.approx(float(old.model.bill), abs=1e-9)
    assert costs["discarded"] == costs["unconfirmed"] == 0
    until(lambda: not spend_of("upgrades")["engines"])
    spent = [Decimal(spend_of("upgrades")[field]) for field in ("spentUsd", "lostUsd")]
    assert spent == [old.model.bill + templated.model.bill, 0]


def test_other_values_add_tenants_and_revoke_keys_that_were_replaced(old, templated, run_folder):
    token_key, brought = credentials(admin, "plasticity-token-key"), credentials(namespace)
    apply_template()

    assert credentials(admin, "plasticity-token-key") == token_key
    with forwarded_store() as store:
        assert store.objects(old.lineage)
        assert store.client(Namespace("red")).list_objects_v2(Bucket="plasticity-red")["KeyCount"] == 0
        with pytest.raises(ClientError, match="InvalidAccessKeyId"):
            store.client_with(brought).list_objects_v2(Bucket="plasticity-upgrades")
    (run_folder / "installed").touch()
