import asyncio
import json
from pathlib import Path

import pytest
import yaml

from hone.api.criteria import Criterion
from hone.api.tasks import ScorerSpec
from hone.app.files.promptfoo import agent
from hone.app.files.promptfoo.folder import convert
from hone_adapters.scorers.judge import Judge
from tests.provider import Provider
from tests.reasons import refused_as

CHECK = Judge(ScorerSpec(type="judge", judge={"assertions": True})).check
HAS_A = {"type": "contains", "value": "a"}
CODE = {"type": "javascript", "value": "output.length > 3"}


@pytest.fixture
def converted(tmp_path):
    def convert_(files=None, **config):
        defaults = {"prompts": ["Say {{q}}"], "providers": ["echo"], "tests": [{"vars": {"q": "x"}, "assert": [HAS_A]}]}
        for name, text in {"config.yaml": yaml.safe_dump(defaults | config), **(files or {})}.items():
            (tmp_path / name).write_text(text)
        made = convert(tmp_path / "config.yaml", CHECK)
        return made, list(map(json.loads, made.files["tasks.jsonl"].splitlines()))

    return convert_


def test_tests_come_from_the_config_and_its_files_with_the_default_test(converted):
    files = {
        "t.csv": "q,__expected1,__expected2,__metadata:topic\nWhen?,icontains: 21 days,Soon,returns\n",
        "t.yaml": "- vars: {q: no}\n  options: {disableDefaultAsserts: true}\n  assert: [{type: is-json}]\n",
        "q.txt": "From a file\n",
    }
    inline = {"vars": {"q": ["file://q.txt", "Hi {{name}}"], "name": "Ann"}}
    made, tasks = converted(
        files,
        tests=["file://t.csv", "file://t.y*", inline],
        defaultTest={"assert": [{"$ref": "#/assertionTemplates/a"}]},
        assertionTemplates={"a": HAS_A},
    )
    assert [(task["input"]["q"], task["expected"]) for task in tasks] == [
        ("When?", [HAS_A, {"type": "icontains", "value": "21 days"}, {"type": "equals", "value": "Soon"}]),
        ("no", [{"type": "is-json"}]),
        ("From a file", [HAS_A]),
        ("Hi Ann", [HAS_A]),
    ]
    assert (tasks[0]["tags"], made.notes) == (["topic=returns"], {})


def test_a_variable_that_no_prompt_uses_does_not_reach_the_agent(converted):
    _, (task,) = converted(tests=[{"vars": {"q": "?", "want": "Paris"}, "assert": [HAS_A | {"value": "{{want}}"}]}])
    assert (task["input"], task["expected"]) == ({"q": "?"}, [HAS_A | {"value": "Paris"}])


def test_no_test_becomes_weaker_without_being_named(converted):
    left_out = [
        {"assert": [CODE]},
        {"assert": [HAS_A, CODE], "threshold": 0.5},
        {"assert": [HAS_A], "options": {"transform": "output.trim()"}},
        {"assert": [HAS_A | {"transform": "output.trim()"}]},
        {"assert": [HAS_A | {"value": "Total: {{ absent }}"}]},
        {"assert": [{"type": "llm-rubric", "value": "Kind", "threshold": 0.9}]},
        {"vars": {"q": "file://make.py"}, "assert": [HAS_A]},
        {"vars": {"q": "x"}},
        "file://tests.js",
        "https://example.com/sheet",
    ]
    made, (task,) = converted(tests=[{"assert": [HAS_A, CODE]}, *left_out], scenarios=[{}])
    assert (task["expected"], task["tags"], task["unconverted"]) == ([HAS_A], ["partial"], [CODE])
    named = [line.partition(":")[0] for line in made.files["not-converted.txt"].splitlines()]
    assert sorted(named) == sorted(["scenarios", *(f"tests[{number}]" for number in range(len(left_out) + 1))])
    with refused_as("BadTask", 'no test that Hone can convert.*"javascript"'):
        converted(tests=left_out[:1])


def test_a_providers_key_is_not_copied_and_a_rubric_gets_a_judge(converted):
    provider = {"id": "openai:chat:gpt-4.1", "config": {"apiKey": "hunter2", "temperature": 0.5}}
    made, _ = converted(providers=[provider], tests=[{"assert": [HAS_A, {"type": "llm-rubric", "value": "Kind"}]}])
    spec = yaml.safe_load(made.files["run.yaml"])["spec"]
    assert (spec["models"][0]["name"], spec["scorer"]["judge"]) == ("gpt-4.1", {"assertions": True})
    assert "hunter2" not in "".join(made.files.values()) and '"temperature": 0.5' in made.files["profile.yaml"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
async def test_the_agent_sends_the_filled_messages_to_the_model(tmp_path, monkeypatch, api):
    messages = [{"role": "system", "content": "Be {{ tone | upper }}."}, {"role": "user", "content": "{{q}}"}]
    Path(tmp_path, "prompt.md").write_text(json.dumps(messages))
    Path(tmp_path, "settings.json").write_text('{"model": "m", "max_tokens": 9}')
    async with Provider(lambda prompt, request: "Fine.") as provider:
        monkeypatch.setenv(f"{api.upper()}_BASE_URL", provider.url + "/v1" * (api == "openai"))
        monkeypatch.setenv(f"{api.upper()}_API_KEY", "key")
        said = await asyncio.to_thread(agent.answer, api, tmp_path, {"tone": "kind", "q": 'A "quote"'})
    (call,) = provider.calls
    assert (said, call.request["messages"][-1]["content"], "Be KIND." in call.prompt) == ("Fine.", 'A "quote"', True)


def criteria_of(made):
    listed = yaml.safe_load(made.files["run.yaml"])["spec"].get("criteria") or []
    return {each.name: each for each in map(Criterion.model_validate, listed)}


def test_each_metric_and_each_default_assertion_becomes_a_criterion(converted):
    no_ai, has_b = {"type": "not-icontains", "value": "As an AI"}, HAS_A | {"value": "b"}
    inner = {"type": "assert-set", "threshold": 0.5, "assert": [HAS_A | {"metric": "Tone"}, has_b]}
    tests = [
        {"vars": {"q": "1", "m": "Café"}, "assert": [inner, has_b | {"metric": "Tone", "weight": 2}]},
        {
            "vars": {"q": "2", "m": "Café"},
            "assert": [HAS_A, has_b | {"metric": "{{m}}", "weight": 0}],
            "threshold": 0.5,
        },
        "file://t.csv",
    ]
    files = {"t.csv": "q,__expected,__metric\n3,contains: a,Tone\n"}
    made, tasks = converted(files, tests=tests, defaultTest={"assert": [no_ai, has_b | {"weight": 0}]})
    assert [task["criteria"] for task in tasks] == [
        {"tone": [HAS_A, has_b], "not-icontains-as-an-ai": [no_ai]},
        {"cafe": [has_b], "not-icontains-as-an-ai": [no_ai]},
        {"tone": [HAS_A], "not-icontains-as-an-ai": [no_ai]},
    ]
    assert [(each.type, each.column) for each in criteria_of(made).values()] == [
        ("assertions", f"criteria.{name}") for name in ("tone", "cafe", "not-icontains-as-an-ai")
    ]
    assert (tasks[2]["expected"], made.notes, made.files["run.yaml"].count("# Only")) == ([no_ai, HAS_A], {}, 2)


def test_default_assertions_of_one_type_stay_apart(converted):
    made, _ = converted(defaultTest={"assert": [{"type": "contains-any", "value": [each]} for each in "ab"]})
    assert list(criteria_of(made)) == ["contains-any", "contains-any-2"]


def test_the_judge_is_asked_again_only_for_a_named_part_of_the_score(converted):
    kind = {"type": "llm-rubric", "value": "Kind"}
    whole, _ = converted(tests=[{"assert": [kind | {"metric": "tone"}]}])
    unnamed, _ = converted(defaultTest={"assert": [kind]})
    named, _ = converted(defaultTest={"assert": [kind | {"metric": "tone", "weight": 0}]})
    assert (criteria_of(whole), criteria_of(unnamed), criteria_of(named)["tone"].judge.assertions) == ({}, {}, True)
    assert "give it a metric" in unnamed.files["not-converted.txt"]
    spec = yaml.safe_load(named.files["run.yaml"])["spec"]
    assert (spec["scorer"], spec["models"][0]["roles"]) == ({"type": "assertions"}, ["judge"])


def test_criteria_have_valid_distinct_names_and_those_past_the_limit_are_named(converted):
    metrics = ["no", "No!", "語調", "1", "x" * 39 + " y", "x" * 39 + " z", "{{ 1 / 0 }}", *(f"m{n}" for n in range(10))]
    made, _ = converted(tests=[{"assert": [HAS_A | {"metric": each} for each in metrics]}])
    assert list(criteria_of(made))[:7] == ["no", "no-2", "metric", "1", "x" * 39, "x" * 38 + "-2", "1-0"]
    assert (len(criteria_of(made)), made.notes) == (16, {"No criterion, since a run has at most 16.": ['metric "m9"']})


def test_a_metric_that_cannot_be_tested_is_named_even_with_no_weight(converted):
    made, _ = converted(tests=[{"assert": [HAS_A, CODE | {"metric": "short", "weight": 0}]}])
    assert criteria_of(made) == {} and 'metric "short" loses an assertion' in made.files["not-converted.txt"]


def test_assertions_on_tool_calls_convert_only_where_they_mean_the_same(converted):
    same = [
        {"type": "trajectory:tool-sequence", "value": {"mode": "exact", "steps": ["verify", "refund"]}},
        {"type": "not-trajectory:tool-used", "value": "delete"},
    ]
    other = [
        {"type": "trajectory:tool-sequence", "value": ["verify", "refund"]},
        {"type": "trajectory:tool-used", "value": "verify"},
        {"type": "not-trajectory:tool-used", "value": "delete_*"},
        {"type": "not-trajectory:tool-used", "value": {"name": "delete", "min": 2}},
        {"type": "tool-call-f1", "value": ["verify"]},
    ]
    tests = [{"assert": [HAS_A, *same]}, {"assert": [HAS_A, *other]}]
    made, (first, second) = converted(tests=tests)
    assert first["criteria"] == {"tool-sequence": ["verify", "refund"], "never-delete": []}
    assert ("criteria" in second, second["unconverted"]) == (False, other)
    assert criteria_of(made) == {}
    made.files["run.yaml"] = made.files["run.yaml"].replace("# - {", "- {")
    assert criteria_of(made)["never-delete"].tool_calls.only == ["delete"]
