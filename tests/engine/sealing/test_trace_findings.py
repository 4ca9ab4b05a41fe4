import base64
import gzip
import json

import pytest

from hone.api import names
from hone.api.feedback import Feedback, Retraction
from hone.api.objects import validate, validate_update
from hone.engine.proof.verify import verify
from hone.engine.targets import feedback
from hone.library import Hone
from hone.wire import limits
from tests import metered, runs
from tests.reasons import refused_as
from tests.runs import BY_HAND, config_map

bench = runs.bench

KEY = "sk-" + "a1" * 16
PROFILE = {"prompt.md": "## One\nbase\n", "examples.jsonl": ""}
DECLINED = "The user doesn't want to proceed with this tool use."


def session(*errors, asked="Please help.", name="s", tool="Lookup"):
    """A transcript in which each call fails with one of the errors."""
    common = {"sessionId": name, "timestamp": "2026-01-01T00:00:00Z"}
    rows = [common | {"type": "user", "uuid": f"{name}-ask", "message": {"content": asked}}]
    for number, error in enumerate(errors):
        call, at = f"{name}-{number}", {"timestamp": f"2026-01-01T00:01:{number:02}Z"}
        content = [{"type": "tool_use", "id": call, "name": tool, "input": {"n": number}}]
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{call}", "model": "m", "content": content, "usage": usage, "stop_reason": "tool_use"}
        result = {"type": "tool_result", "tool_use_id": call, "is_error": True, "content": error}
        rows += [
            common | at | {"type": "assistant", "message": message},
            common | at | {"type": "user", "message": {"content": [result]}},
        ]
    return rows


def evidence(*rows, **more):
    return {"sources": [{"inline": each} for each in rows]} | more


def read_only(**spec):
    return runs.improvement_run() | {"spec": {"readOnly": True} | spec}


async def say(bench, **fields):
    return await feedback.add(
        "default", "profile", Feedback(**fields), bench.world.records, bench.world.store, bench.world.clock
    )


def states(handle):
    return {each.name: each.state for each in handle.status.generators}


def reason(handle, name):
    return next(each.reason for each in handle.status.generators if each.name == name)


async def test_findings_stand_in_the_status_and_the_proposal_without_anyones_text(bench):
    rows = session(f"{DECLINED} They said: private words", f"{DECLINED} {KEY}")
    handle = await bench.finished(evidence=evidence(rows))

    proposal = await handle.proposal()
    (finding,) = proposal["spec"]["sealed"]["findings"]
    assert (finding["rule"], finding["surface"], finding["count"]) == ("declined", "prompt", 2)
    assert finding["evidence"] == ["evidence.sources[0]:3 s-0", "evidence.sources[0]:5 s-1"]
    assert [each.dump() for each in handle.status.findings] == [finding]
    assert proposal["spec"]["sealed"]["coverage"] == handle.status.coverage == "complete"
    assert "private words" not in json.dumps([proposal, handle.status.dump()])
    assert (await verify(proposal, bench.world.records, bench.world.runs)).verified


async def test_a_generator_gets_findings_and_corrections_with_secrets_masked(bench):
    await bench.put(config_map())
    await say(bench, id="fix", input="Where is it?", corrected=f"Use {KEY}")
    seen = evidence(session(DECLINED, f"{DECLINED} {KEY}"), feedback=True)
    context = (await bench.start(evidence=seen, generators=BY_HAND)).scope().context()

    assert [each["rule"] for each in context["findings"]] == ["declined", "corrected-answers"]
    assert context["findings"][0]["examples"] == [DECLINED, f"{DECLINED} [masked]"]
    assert context["corrections"] == [{"source": "feedback/fix", "input": "Where is it?", "corrected": "Use [masked]"}]


async def test_private_and_retracted_feedback_reaches_nothing(bench):
    await bench.put(config_map())
    await say(bench, input="whispered", corrected="hush", private=True)
    await say(bench, id="oops", input="withdrawn", corrected="hush")
    await feedback.retract(
        "default", "profile", Retraction(id="oops"), bench.world.records, bench.world.store, bench.world.clock
    )
    await say(bench, score=1)
    handle = await bench.start(evidence={"feedback": True}, generators=BY_HAND)

    assert (handle.status.findings, handle.status.evidence.feedback) == ([], 1)
    assert "hush" not in json.dumps(handle.scope().context()) + handle.run.manifest.model_dump_json()


async def test_evidence_that_repeats_a_held_back_task_is_kept_from_the_search(bench):
    await bench.put(config_map())
    await say(bench, input="HOLDOUT  ticket 3", corrected="answer to holdout ticket 3")
    await say(bench, input="Another", corrected="x", comment="Say: answer to holdout ticket 11, always.")
    await say(bench, input="train ticket 1", corrected="answer to train ticket 1")
    asked = session(DECLINED, DECLINED, asked="holdout ticket 5")
    handle = await bench.start(evidence=evidence(asked, feedback=True), generators=BY_HAND)

    assert handle.status.evidence.withheld == 4
    assert [(each.rule, each.count) for each in handle.status.findings] == [("corrected-answers", 1)]
    assert "holdout" not in json.dumps(handle.scope().context()).lower()


async def test_findings_choose_among_the_default_generators(bench):
    await bench.put(config_map(data=PROFILE))
    await say(bench, comment="That price is out of date.", score=0)
    handle = await bench.start(evidence={"feedback": True}, generators=None)

    assert states(handle)["examples"] == "selected"
    assert reason(handle, "examples").startswith("A finding points to memory: Feedback says that facts were")
    chosen = {share.name: share.surfaces for share in handle.run.manifest.plan.selected()}
    assert chosen["examples"] == ["memory"]
    assert all(surfaces == ["memory"] for surfaces in chosen.values())


async def test_a_generator_for_other_surfaces_is_skipped_unless_the_run_lists_it(bench):
    await bench.put(config_map(data=PROFILE))
    await bench.put(
        config_map("provider", {"baseUrl": "aHR0cDovL2xvY2FsaG9zdA=="}, label=names.ENDPOINT, kind="Secret")
    )
    seen, models = evidence(session(DECLINED, DECLINED)), [metered.model(roles=["generator"])]
    chosen = await bench.start(evidence=seen, generators=None, models=models, suspend=True)
    listed = await bench.start("listed", evidence=seen, generators=[{"type": "examples"}], suspend=True)

    assert (states(chosen)["gepa"], states(chosen)["examples"]) == ("selected", "skipped")
    assert reason(chosen, "examples").startswith("The findings point to prompt, skills, and it changes none")
    assert states(listed) == {"examples": "selected"}


async def test_findings_that_no_generator_can_follow_do_not_stop_the_others(bench):
    await bench.put(config_map(data=PROFILE))
    handle = await bench.start(evidence=evidence(session("KeyError: 'id'")), generators=None, suspend=True)

    assert [each.surface for each in handle.status.findings] == ["code"]
    assert states(handle)["examples"] == "selected"
    assert "No generator can change code" in reason(handle, "examples")


@pytest.mark.parametrize(
    ("text", "coverage"),
    [
        ('{"type": "summary", "summary": "s"}', "uncaptured"),
        ("a,b\n1,2", "uncaptured"),
        ('{"type": "us\n' * 9, "corrupt"),
    ],
)
async def test_missing_or_corrupt_evidence_needs_measurement_and_spends_nothing(bench, text, coverage):
    await bench.put(config_map("traces", {"t": text}, label=names.SOURCE))
    handle = await bench.start(evidence={"sources": [{"configMapKeyRef": {"name": "traces", "key": "t"}}]})

    assert (handle.status.outcome, handle.status.coverage) == ("needs-measurement", coverage)
    assert handle.status.reason_code == "EvidenceUnusable"
    assert handle.status.evidence.gaps[0] in handle.status.summary
    assert (handle.run, bench.executor.sandboxes) == (None, {})


async def test_evidence_is_read_only_from_a_consenting_config_map(bench):
    await bench.put(config_map("traces", {"t": "{}"}, label=None))
    handle = await bench.start(evidence={"sources": [{"configMapKeyRef": {"name": "traces", "key": "t"}}]})
    assert (handle.status.outcome, handle.status.reason_code) == ("failed", "NotLabelled")
    assert handle.status.commands == ["kubectl label configmap traces hone.dev/source=true"]


async def test_an_archive_that_unpacks_past_the_limit_is_refused(bench, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    packed = {"binaryData": {"t": base64.b64encode(gzip.compress(b"\n" * 2 * 10**6)).decode()}}
    await bench.put(config_map("traces", label=names.SOURCE, **packed))
    handle = await bench.start(evidence={"sources": [{"configMapKeyRef": {"name": "traces", "key": "t"}}]})
    assert (handle.status.outcome, handle.status.reason_code) == ("failed", "PastLimit")


async def test_a_document_keeps_its_answers_and_loses_a_held_back_question(bench):
    text = "## Holdout ticket 3\nanswer to holdout ticket 13\n- Q: holdout ticket 4\n## train ticket 1\n"
    await bench.put(config_map("pages", {"faq.md": text}, label=names.SOURCE))
    handle = await bench.start(documents=[{"configMapKeyRef": {"name": "pages", "key": "faq.md"}}], generators=BY_HAND)
    assert [each["text"].strip() for each in handle.run.documents] == ["answer to holdout ticket 13\n## train ticket 1"]


def test_a_read_only_run_observes_a_folder_and_leaves_nothing_else(tmp_path):
    (tmp_path / "traces/deep").mkdir(parents=True)
    for name, pack in (("a.jsonl", bytes), ("deep/b.jsonl.gz", gzip.compress)):
        lines = "".join(json.dumps(row) + "\n" for row in session(DECLINED, name=name[0]))
        (tmp_path / "traces" / name).write_bytes(pack(lines.encode()))
    hone, run = Hone(tmp_path / "state"), read_only(evidence={"sources": [{"file": str(tmp_path / "traces")}]})

    (outlook,) = hone.apply(run, dry_run=True)
    (first,), (again,) = hone.apply(run), hone.apply(run)

    status = first["status"]
    assert again == first
    assert (status["outcome"], status["evidence"]["sessions"], status["spend"]["executions"]) == ("observed", 2, 0)
    assert status["findings"][0]["evidence"] == ["a.jsonl:3 a-0", "deep/b.jsonl.gz:3 d-0"]
    assert outlook["findings"] == status["findings"]
    assert float(status["spend"]["duration"].removesuffix("s")) > 0
    assert [each["type"] for each in status["conditions"] if each["status"] == "True"] == ["Ready"]
    assert hone.find(names.CANDIDATE) == hone.find(names.PROPOSAL) == hone.find(names.CONFIG_MAP) == []


async def test_a_whole_run_made_read_only_starts_nothing_even_on_corrupt_evidence(bench):
    handle = await bench.start(readOnly=True, evidence=evidence([{"type": "summary", "summary": "s"}]))
    assert (handle.status.outcome, handle.status.coverage) == ("observed", "uncaptured")
    assert handle.status.reason_code == "Observed"
    assert (handle.run, bench.executor.sandboxes) == (None, {})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({}, "readOnly needs evidence"),
        ({"evidence": {}}, "list sources, or set feedback: true"),
        ({"evidence": {"feedback": True}}, "evidence.feedback needs target"),
        ({"readOnly": False, "evidence": evidence([])}, "spec.target: this field is required"),
    ],
)
def test_a_run_must_name_what_it_reads(spec, message):
    with refused_as("InvalidSpec", message):
        validate(read_only(**spec))


def test_a_read_only_run_cannot_be_turned_into_one_that_spends():
    before = runs.improvement_run(readOnly=True, evidence={"feedback": True})
    with refused_as("InvalidSpec", "readOnly"):
        validate_update(before, runs.improvement_run(readOnly=False, evidence={"feedback": True}))
