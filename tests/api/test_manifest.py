import json
import traceback

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.api.documents import MAX_BYTES
from plasticity.api.lineage import Lineage
from plasticity.api.manifest import read_resources
from plasticity.errors import BadInput

KEY = "sk-ant-api03-Zq81xKp0"
TEXT = r"""apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: opus-chess
spec:
  model:
    provider: anthropic
    name: claude-opus-5
  environment:
    preset: chess-hard
    train: {levels: [1, 2]}
    id: {levels: [1, 2]}
  rounds: 3
  budget: {maxUsd: 500}
  prompts: {system: "Jouez 🙂 \\ud83d\\ude42"}
"""
DOCUMENT = yaml.safe_load(TEXT)
SECRET = f"apiVersion: v1\nkind: Secret\nstringData: {{api-key: {KEY}}}\n"
SERVED = DOCUMENT | {
    "metadata": {"name": "opus-chess", "uid": "1", "generation": 2, "managedFields": [{}], "labels": None},
    "status": {"checkpoint": 2},
}
FORMS = {
    "Windows": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "JSON": json.dumps(DOCUMENT, indent="\t").encode(),
    "compact JSON": json.dumps(DOCUMENT, separators=(",", ":")).encode(),
    "among others": f"---\n---\n{SECRET}---\n{TEXT}---\n# end\n".encode(),
    "kubectl get NAME": yaml.dump(SERVED).encode(),
    "kubectl get": yaml.dump({"apiVersion": "v1", "kind": "List", "items": [SERVED]}).encode(),
    "an alias": TEXT.replace("train:", "train: &t").replace("id: {levels: [1, 2]}", "id: {<<: *t}").encode(),
    "an exponent": TEXT.replace("500", "5e2").encode(),
    "an empty section": (TEXT + "  sandbox:\n    # cpu: 2\n").encode(),
}
BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(18))
FAULTS = {
    "spec.budget.maxUSD: unknown field. Use spec.budget.maxUsd": TEXT.replace("maxUsd", "maxUSD"),
    "spec.budget.max_usd: unknown field. Use spec.budget.maxUsd": TEXT.replace("maxUsd", "max_usd"),
    "spec.maxUsd: unknown field. Use spec.budget.maxUsd": TEXT + "  maxUsd: 5",
    "spec.round: unknown field. Use spec.rounds": TEXT.replace("rounds", "round"),
    "spec.model.apiKey: unknown field; keys never": TEXT.replace("  env", f"    apiKey: {KEY}\n  env"),
    "spec.model.apiKeySecretRef: must be {": TEXT.replace("  env", f"    apiKeySecretRef: {KEY}\n  env"),
    "spec.model.baseUrl: must be an http": TEXT.replace("  env", f"    baseUrl: http://{KEY}@a/\n  env"),
    "spec.<name withheld>: unknown field": TEXT + f"  {KEY}: 1",
    "spec.model.provider: must be 'anthropic'": TEXT.replace("anthropic", KEY),
    "spec.model.name: is required": TEXT.replace("    name: claude-opus-5\n", ""),
    "spec.environment.train.levels[1]: must be a whole number": TEXT.replace("2]", "x]", 1),
    "spec.rounds: must be a whole number": TEXT.replace("rounds: 3", "rounds:"),
    "spec.budget.maxUsd: must be a plain number": TEXT.replace("500", "$500"),
    "budget.maxUsd is required": TEXT.replace("{maxUsd: 500}", ""),
    "spec.rounds: appears again on line 16": TEXT + "  rounds: 4",
    "line 15 needs a space after": TEXT.replace('system: "Jouez', f'system:{KEY}, actor: "Jouez'),
    "kind: must be 'Lineage'": TEXT.replace("Lineage", "Linage"),
    "2 Lineages": f"{TEXT}---\n{TEXT}",
    "a stray ---": TEXT.replace("spec:", "---\nspec:"),
    "no document of kind Lineage": SECRET,
    "each document must be a mapping": KEY,
    "line 16 is not valid YAML": TEXT + f"\tkey: {KEY}",
    "unsupported tag": f"a: !{KEY} b",
    "undefined alias": f"a: *{KEY}",
    "not of the type": f"a: !!int {KEY}",
    "template": TEXT.replace("opus-chess", "{{ name }}"),
    "control character": TEXT + "\x07",
    "the number is too long": "a: 1" + ":59" * 100_000,
    " nest": "[" * 1_000_000,
    "no-break space": TEXT.replace("apiVersion: ", "apiVersion:\xa0"),
    "Write numbers without commas": TEXT.replace("500", "1,500"),
    "nested more": "&a [*a]",
    "each use of an alias": BOMB,
    "at most 2 MiB": TEXT + "#" * MAX_BYTES,
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("manifest") / "lineage.yaml"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_lineage(path, form):
    path.write_bytes(FORMS[form])
    assert read_resources(path) == [Lineage.model_validate(DOCUMENT)]


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_once_and_no_key_is_echoed(path, message):
    path.write_text(FAULTS[message], "utf-8")
    with pytest.raises(BadInput) as caught:
        read_resources(path)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}: ")
    assert message in line
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_an_unreadable_file_is_bad_input(tmp_path):
    (tmp_path / "latin").write_bytes(b"name: caf\xe9")
    for name, cause in [("absent", "No such file"), (".", "Is a directory"), ("latin", "Save it as UTF-8")]:
        with pytest.raises(BadInput, match=cause):
            read_resources(tmp_path / name)


pieces = st.sampled_from(
    [KEY, *"\n{}[]:,-?*&!|'\" =~1", ": ", "<<: ", "---\n", "!!set ", "!!timestamp ", "!!bool ", "!!float "]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.lists(pieces, max_size=4))
def test_any_slip_gives_a_lineage_or_a_message_without_the_key(path, start, length, inserted):
    path.write_text(TEXT[:start] + "".join(inserted) + TEXT[start + length :], "utf-8")
    try:
        assert read_resources(path)[0].kind == "Lineage"
    except BadInput as error:
        assert KEY not in str(error)
