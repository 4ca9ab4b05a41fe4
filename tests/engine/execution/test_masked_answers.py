import asyncio
import dataclasses
import json
import re

import pytest

from hone.api import names
from hone.api.proposal import ProposalSpec
from hone.engine.execution import secret_lookup
from hone.engine.proof import bundle_read, bundle_write
from hone.engine.proof.verify import verify
from hone.engine.runtime import lanes
from hone.ports.records import Unreachable
from hone.wire import files
from tests import metered, runs
from tests.exports import fetched, resealed, unzipped, zipped
from tests.keys import KEY, leaks
from tests.provider import Provider
from tests.runs import BY_HAND, CONTAINER_SCORER, from_secret, inline, rows, secret

bench = runs.bench

VALUE = 'Qx7"vermilion-91f3c0de-lantern'
AGENT = {"command": ["unused"], "env": [from_secret("DB_USER")]}


def holds_value(folder):
    """Whether any file of a store has the value, in any spelling or in base64."""
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file() and "records" not in path.name)
    encoded = [files.file(f"{pad}vermilion".encode())["data"][4:-4] for pad in ("", "x", "xx")]
    return any(each.encode() in stored for each in ["vermilion", *encoded])


def scores_check(verification):
    assert verification.verified, verification.fault
    return next(check.message for check in verification.checks if check.name == "scores")


async def exported(bench, handle, change=lambda parts: parts):
    proposal, path = await handle.proposal(), bench.folder / "bundle.zip"
    made = bundle_write.of_run(proposal["metadata"]["name"], ProposalSpec.model_validate(proposal["spec"]), handle.run)
    path.write_bytes(zipped(change(unzipped(b"".join(bundle_write.zipped(made))))))
    return path


def labelled(expected):
    return inline([each | {"expected": expected} for each in rows()])


@pytest.mark.parametrize(
    ("scorer", "expected", "answer"),
    [
        ("exact", "support", "support"),
        ("f1", "Support", "support"),
        ("contains", "the support desk", "Ask support, at the support desk"),
        ("f1", "support and more support", "support and more support"),
    ],
)
async def test_a_label_that_is_a_secrets_value_scores_rightly_and_recomputes_anywhere(bench, scorer, expected, answer):
    await bench.put(secret("support"))
    bench.agent = lambda text, profile: answer if profile["prompt.md"] == "better" else "billing"
    handle = await bench.finished(agent=AGENT, scorer={"type": scorer}, tasks=labelled(expected))
    assert {(each.output, each.score) for each in handle.receipts()} == {
        (answer.replace("support", "[masked]"), 1),
        ("billing", 0),
    }
    path = await exported(bench, handle)
    for verification in (
        await verify(await handle.proposal(), bench.world.records, bench.world.runs),
        bundle_read.verified(path, bench.world.adapters),
    ):
        assert scores_check(verification) == "Every output gives its recorded score again."


async def test_an_answer_that_is_wrong_by_its_case_is_not_mended_by_the_expected_value(bench):
    await bench.put(secret("support"))
    bench.agent = lambda text, profile: "Support" if profile["prompt.md"] == "better" else "support"
    handle = await bench.finished(agent=AGENT, tasks=labelled("Support"))
    assert {(each.score, *each.masked.quotes) for each in handle.receipts() if each.masked} == {(0,)}
    assert scores_check(await verify(await handle.proposal(), bench.world.records, bench.world.runs)).startswith(
        "Every output"
    )


async def test_a_forged_score_of_a_masked_output_is_found(bench):
    await bench.put(secret("support"))
    bench.agent = lambda text, profile: "support" if profile["prompt.md"] == "better" else "billing"
    handle = await bench.finished(agent=AGENT, tasks=labelled("support"))

    def forging(field, **change):
        def forged(parts):
            receipts = [json.loads(line) for line in parts["receipts.jsonl"].splitlines()]
            next(each for each in receipts if each["output"] == field).update(change)
            return resealed(parts | {"receipts.jsonl": "".join(json.dumps(r) + "\n" for r in receipts).encode()})

        return forged

    for forged in forging("[masked]", score=0.0), forging("billing", score=1.0, masked={"recomputes": False}):
        result = bundle_read.verified(await exported(bench, handle, forged), bench.world.adapters)
        assert (result.checks[-1].name, result.checks[-1].passed) == ("scores", False)


class KnowsTheValue:
    pass_fail, needs_expected = True, False

    def __init__(self, spec):
        self.spec = spec

    def check(self, expected):
        """Any will do."""

    def score(self, output, expected):
        if output.startswith("fail"):
            raise ValueError(f"cannot read {output[:24].lower()!r}...")
        return float(output == VALUE)


def with_plug_in(bench):
    adapters = bench.world.adapters
    bench.world.adapters = bench.world.runs._adapters = dataclasses.replace(
        adapters, scorers={**adapters.scorers, "own": KnowsTheValue}
    )


async def test_verification_counts_the_scores_that_need_the_value(bench):
    with_plug_in(bench)
    await bench.put(secret(VALUE))
    bench.agent = lambda text, profile: VALUE if profile["prompt.md"] == "better" else f"not {VALUE}"
    handle = await bench.finished(agent=AGENT, scorer={"type": "own"})
    receipts = handle.receipts()
    right = sum(each.score == 1 for each in receipts)
    said = f"{right} of {len(receipts)} scores could not be computed again"
    assert 20 <= right < len(receipts)
    assert scores_check(await verify(await handle.proposal(), bench.world.records, bench.world.runs)).startswith(said)
    assert scores_check(bundle_read.verified(await exported(bench, handle), bench.world.adapters)).startswith(said)
    assert not holds_value(bench.store_folder)


async def test_a_plug_ins_error_keeps_no_part_of_the_value(bench):
    with_plug_in(bench)
    await bench.put(secret(VALUE))
    bench.agent = lambda text, profile: f"fail {VALUE}"
    handle = await bench.finished(agent=AGENT, scorer={"type": "own"})
    assert handle.status.reason_code == "ScorerFailed"
    assert "cannot read 'fail [masked]'" in handle.status.summary
    assert not holds_value(bench.store_folder)


async def test_a_generator_sees_a_right_answer_as_right_and_no_other_value(bench):
    await bench.put(secret("support"))
    bench.agent = lambda text, profile: "support"
    tasks = [{"id": each, "input": each, "expected": each, "split": "train"} for each in ("support", "billing")]
    handle = await bench.start(agent=AGENT, generators=BY_HAND, tasks=inline([*rows(train=0), *tasks]))
    evaluation = await handle.during(handle.scope().evaluate({"tasks": ["support", "billing"]}))
    assert [(each["output"], each["score"]) for each in evaluation["results"]] == [("support", 1), ("[masked]", 0)]


async def answers_waiting(bench):
    await bench.put(secret(VALUE))
    bench.agent = lambda text, profile: json.dumps(VALUE) + VALUE if profile["prompt.md"] == "better" else "no idea"
    bench.scorer = lambda case, _: str(int(case["output"] == json.dumps(VALUE) + VALUE))
    handle = await bench.start(agent=AGENT, scorer=CONTAINER_SCORER)
    await handle.reach_holdout()
    await handle.work(lanes.CANDIDATE)
    assert len(handle.run.trials.waiting(lanes.SCORER, 100)) == 8
    assert not holds_value(bench.store_folder)
    return handle


async def test_answers_that_wait_for_their_scorer_hold_no_value_and_survive_a_kill(bench, monkeypatch):
    handle = await answers_waiting(bench)
    await bench.restart()
    get, faults = bench.records.get, [Unreachable("429")]

    async def unsteady(kind, *rest):
        if kind == names.SECRET and faults:
            raise faults.pop()
        return await get(kind, *rest)

    monkeypatch.setattr(bench.records, "get", unsteady)
    bench.world.settings.backoff = 0
    assert (await handle.finish()).outcome == "proposed"
    assert sorted(each.score for each in handle.receipts("final")) == [0] * 20 + [1] * 20
    assert not faults and not handle.run.store.documents("marked")
    assert not holds_value(bench.store_folder)


async def test_an_answer_whose_value_was_changed_during_a_kill_is_run_again_and_never_scored_wrongly(bench):
    handle = await answers_waiting(bench)
    await (await handle.pod(lanes.SCORER)).exchange(want=2)
    await bench.put(secret("another value"))
    await bench.restart()
    bench.agent = lambda text, profile: "another value" if profile["prompt.md"] == "better" else "no idea"
    bench.scorer = lambda case, _: str(int(case["output"] == "another value"))
    assert (await handle.finish()).outcome == "proposed"
    scores = [each.score for each in handle.receipts("final")]
    assert [scores.count(each) for each in (None, 0, 1)] == [8, 20, 20]
    assert (await verify(await handle.proposal(), bench.world.records, bench.world.runs)).verified


async def test_a_value_that_only_the_driver_still_knows_is_masked(bench):
    await bench.put(secret("the newer value"))
    handle = await bench.start(agent=AGENT)
    await handle.reach_holdout()
    pod = await handle.pod(lanes.CANDIDATE)
    await pod.exchange(want=1)
    await pod.exchange([each | {"output": VALUE, "secrets": [VALUE]} for each in pod.answer()])
    assert [each.output for each in handle.receipts("final")] == ["[masked]"]


async def test_a_secret_without_the_label_is_not_read(bench):
    await bench.put(secret(VALUE))
    handle = await bench.start(agent=AGENT, generators=BY_HAND)
    await bench.put(secret(VALUE) | {"metadata": {"name": "keys", "namespace": "default", "labels": {}}})
    await asyncio.wait_for(secret_lookup.secrets(handle.run, bench.world.records, "pod"), runs.PATIENCE)
    assert not handle.run.secrets.masker.values


@pytest.mark.parametrize(
    ("script", "scorer", "log"),
    [
        ('printf %s "$DB_USER"', {"command": ["sh", "-c", "grep -c 91f3c0de"]}, None),
        (
            'printf "\\377%s" "$DB_USER" > "$DB_USER"',
            {"command": ["sh", "-c", "grep -ac 91f3c0de *91f3c0de*; cut -b 2-20 * >&2"], "hiddenTests": "compare"},
            "1\n[masked]",
        ),
    ],
)
async def test_a_real_scorer_gets_the_true_output_and_files_from_a_real_driver(bench, script, scorer, log):
    await bench.put(secret(VALUE))
    bench.executor.real |= {"agent", "scorer"}
    task = {"id": "t", "input": script, "expected": "1", "split": "train"}
    handle = await bench.start(
        agent=AGENT | {"command": ["sh"]},
        tasks=inline([*rows(train=0), task]),
        generators=BY_HAND,
        scorer={"type": "container", "container": scorer},
    )
    # The driver is left to report the value.
    handle.run.secrets.read_for = Everyone()
    while not (await handle.during(handle.scope().evaluate({"tasks": ["t"]})))["done"]:
        continue
    assert [(each.score, each.test_log) for each in handle.receipts()] == [(1, log)]
    assert not holds_value(bench.store_folder)


class Everyone(set):
    def __contains__(self, reader):
        return True


def sandbox_secret(**values):
    metadata = {"name": "given", "labels": {names.SANDBOX: "true"}}
    env = [{"name": name, "valueFrom": {"secretKeyRef": {"name": "given", "key": name}}} for name in values]
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values}, env


async def test_the_judge_gets_plain_words_as_they_are_and_a_lookalike_for_each_credential(tmp_path):
    key = "sk-vermilion91F3c0deLantern77"
    given, env = sandbox_secret(DB_USER="support", DB_PASSWORD="postgres", TOKEN=key, REGION_KEY="north7")
    source = """
sys.stdin.read()
better = "upper" in open(os.environ["HONE_PROFILE"] + "/prompt.md").read()
print(*(os.environ[name] for name in ("DB_USER", "REGION_KEY", "DB_PASSWORD", "TOKEN")) if better else ["no"], end="")
"""

    def grade(prompt, request):
        answer = json.loads(request["messages"][-1]["content"])["answer"]
        return json.dumps({"reason": f"It said {answer}.", "score": int(answer.startswith("support north7 postgres"))})

    run = metered.improvement_run(
        [each | {"expected": "North7"} for each in metered.rows()],
        agent=metered.command(source, env=env),
        scorer={"type": "judge"},
        models=[metered.model(roles=["judge"])],
    )
    async with Provider(grade) as provider:
        ended = await metered.applied(tmp_path, metered.endpoint(provider.url), given, metered.target(), run)
    assert (ended.sealed["evidence"]["holdout"]["delta"], ended.verified) == (1, True)
    answers = {json.loads(call.request["messages"][-1]["content"])["answer"] for call in provider.calls} - {"no"}
    assert answers and all(re.fullmatch(r"support north7 postgres sk-\w{26}", each) for each in answers)
    assert not re.search("vermilion", " ".join(answers))
    assert not re.search("support|north7|postgres|vermilion", json.dumps(ended.receipts))


async def test_a_value_in_a_prompt_reaches_the_provider_but_no_transcript(tmp_path):
    given, env = sandbox_secret(DB_PASSWORD=VALUE)
    agent = metered.command("print(ask(os.environ['DB_PASSWORD'] + sys.stdin.read()))", env=env)
    run = metered.improvement_run(
        agent=agent, generators=[{"type": "gepa"}], models=[metered.model(roles=["agent", "generator"])]
    )
    async with Provider(lambda prompt, request: prompt[:200]) as provider:
        ended = await metered.applied(tmp_path, metered.endpoint(provider.url), given, metered.target(), run)
    calls = [call for each in ended.receipts for call in each["calls"]]
    assert calls and all("[masked]" in call["prompt"] and "[masked]" in call["reply"] for call in calls)
    assert any(VALUE in call.prompt for call in provider.calls)
    assert "vermilion" not in json.dumps(ended.receipts)


async def test_a_bundle_masks_the_judges_replies_that_no_digest_covers(tmp_path):
    def grade(prompt, request):
        case = json.loads(request["messages"][-1]["content"])
        reason = KEY if case["task"] == "example" else "Compared."
        return json.dumps({"reason": reason, "score": int(case["answer"] == "Use upper case.")})

    judge = {"examples": [{"input": "example", "output": "no", "score": 0}]}
    agent = metered.command("print(open(os.environ['HONE_PROFILE'] + '/prompt.md').read(), end='')")
    async with Provider(grade) as provider:
        ended = await metered.ran(
            tmp_path,
            provider,
            agent=agent,
            scorer={"type": "judge", "judge": judge},
            models=[metered.model(roles=["judge"])],
        )
    async with metered.opened(tmp_path) as session:
        (path := tmp_path / "bundle.zip").write_bytes(await fetched(session, ended.status["proposal"]))
        assert bundle_read.verified(path, session.world.adapters).verified
    replies = unzipped(path.read_bytes())["calibration.json"].decode()
    assert "[masked]" in replies and not leaks(replies)
