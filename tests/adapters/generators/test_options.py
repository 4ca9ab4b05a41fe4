import json

import pytest

from tests.adapters.generators.fake_search import FakeSearch, offer
from tests.reasons import refused_as

DATA = {"model": "large\n", "settings.json": '{\n  "heat": 1,\n  "tools": [{"on": 1}]\n}\n', "notes": ""}
MODELS = {"key": "model", "values": ["large", "small"]}


def field(pointer, *values):
    return {"key": "settings.json", "pointer": pointer, "values": list(values or [0])}


@pytest.mark.parametrize(("combine", "more"), [(True, {("small", 0)}), (False, set())])
async def test_it_submits_every_setting_but_the_present_one(combine, more):
    options = {"vary": [MODELS, field("/heat", 0, 1.0, 0)], "combine": combine}
    candidates = await FakeSearch(data=DATA).run("options", **options)
    settings = {(each["model"].strip(), json.loads(each["settings.json"])["heat"]) for each in candidates}
    assert settings == {("large", 0), ("small", 1)} | more
    assert offer("options", DATA, has_model=False, tasks=0, **options).candidates == len(settings)


async def test_fields_of_one_key_change_together_and_keep_its_indentation():
    (candidate,) = await FakeSearch(data=DATA).run("options", vary=[field("/heat"), field("/tools/0/on", True)])
    assert candidate["settings.json"] == '{\n  "heat": 0,\n  "tools": [{"on": true}]\n}\n'


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("settings.json", '{"v": 1.10, "n": 1e3, "s": "\\u00e9",\r\n "heat": 5}'),
        ("tools.yaml", "v: 1.10  # pinned\nagent: 007\nheat: 5 # warm\n"),
    ],
)
async def test_only_the_field_changes(key, text):
    (candidate,) = await FakeSearch(data={key: text}).run("options", vary=[field("/heat", 0.25) | {"key": key}])
    assert candidate[key] == text.replace("5", "0.25")


async def test_it_stops_quietly_when_the_allowance_ends():
    assert len(await FakeSearch(data=DATA, executions=20).run("options", vary=[field("/heat", 2, 3, 4)])) == 2


def test_it_is_skipped_when_nothing_would_change():
    assert offer("options", DATA, vary=[field("/heat", 1)]).candidates == 0


@pytest.mark.parametrize(
    ("vary", "code", "message"),
    [
        ([MODELS | {"key": "modle"}], "InvalidSpec", 'Did you mean "model"'),
        ([MODELS | {"key": "notes"}], "InvalidSpec", "in no surface"),
        ([MODELS | {"pointer": "/a"}], "InvalidSpec", "is not JSON"),
        ([field("heat")], "InvalidSpec", "not a JSON Pointer"),
        ([field("/heet")], "InvalidSpec", 'Did you mean "heat"'),
        ([field("/tools/1")], "InvalidSpec", 'no field "1"'),
        ([field("/heat/x")], "InvalidSpec", 'no field "x"'),
        ([field("/tools/0"), field("/tools")], "InvalidSpec", "already varies"),
        ([field("/heat", *range(30)), field("/tools", *range(30))], "PastLimit", "combine: false"),
        ([field("/heat", float("nan"))], "InvalidSpec", "finite"),
    ],
)
def test_wrong_options_are_refused_with_the_way_out(vary, code, message):
    with refused_as(code, message):
        offer("options", DATA, vary=vary)
