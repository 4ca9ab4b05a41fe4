import pytest

from hone.api.errors import cut, quote
from hone.api.findings import EvidenceSpec
from hone.api.objects import validate, validate_update
from tests.reasons import refused_as

META = {"name": "x", "namespace": "default"}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": META}


def run(**spec):
    given = {"target": {"configMapRef": {"name": "p"}}, "agent": {}, "tasks": {"sources": [{"inline": []}]}}
    return {"kind": "ImprovementRun", "metadata": META, "spec": given | {"budget": {"executions": 10}} | spec}


@pytest.mark.parametrize(
    ("fields", "code", "message"),
    [
        ({"data": {"a b": ""}}, "InvalidSpec", "is not a key"),
        ({"data": {"..a": ""}}, "InvalidSpec", "must not be"),
        ({"data": {"a": ""}, "binaryData": {"a": ""}}, "InvalidSpec", "both data and binaryData"),
        ({"binaryData": {"a": "?"}}, "InvalidSpec", "not base64"),
        ({"data": {"a": "é" * (2**19 + 1)}}, "PastLimit", "too large"),
        ({"metadata": META | {"labels": {"hone.dev/target": True}}}, "InvalidSpec", "put the value in quotes"),
        ({"date": {}}, "InvalidSpec", 'Did you mean "data"'),
    ],
)
def test_a_config_map_that_the_api_server_would_refuse_is_refused(fields, code, message):
    with refused_as(code, message):
        validate(CONFIG_MAP | fields)


def test_a_run_may_be_suspended_or_given_a_higher_budget():
    assert validate_update(run(), run(suspend=True, budget={"executions": 11}, gates={"minGain": None})) is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (run(), run(gates={"minGain": 0.1}), "gates cannot change"),
        (run(), run(budget={"executions": 9}), "only be raised"),
        (run(), run(budget={"duration": "1h"}), "only be raised"),
        (CONFIG_MAP | {"immutable": True}, CONFIG_MAP | {"immutable": True, "data": {"a": ""}}, "immutable"),
        ({"kind": "Activation", "spec": {"proposal": "a"}}, {"spec": {"proposal": "b"}}, "spec cannot change"),
    ],
)
def test_any_other_edit_is_refused(old, new, message):
    with refused_as("InvalidSpec", message):
        validate_update(old, new)


def test_someones_text_in_a_message_is_short_and_printable():
    assert quote("\x1b\ud83dé" + "x" * 99, 6) == '"\\x1b\\ud83déxx…"'
    assert cut("x" * 99, 10) == "xxxx\n[cut]"


def test_a_bare_path_among_sources_is_shown_its_field():
    with refused_as("InvalidSpec", '- file: "traces/"'):
        EvidenceSpec.parse({"sources": ["traces/"]}, "evidence")
