import base64
import json

import pytest

from tests import runs
from tests.runs import config_map, from_secret, has_ended, pids, secret

bench = runs.bench

SHELL = {"command": ["sh"], "concurrency": 1}
"""An agent that runs each input as a script."""


def outcomes(receipts):
    return [receipt.failure.kind if receipt.failure else receipt.output for receipt in receipts]


async def test_an_agents_own_failures_score_zero_with_the_reason(bench):
    cases = {
        "echo ok": "ok\n",
        "true": "empty",
        "echo ' '": "empty",
        "echo ok; echo broken >&2; exit 3": "exit",
        "kill -9 $$": "killed",
        "yes": "too-long",
        "head -c 1048577 /dev/zero": "too-long",
        r"printf '\377'": "bad-output",
        "head -c 3000000 /dev/zero >&2; printf ok": "ok",
    }
    receipts = await bench.attempts(SHELL, list(cases))
    assert outcomes(receipts) == list(cases.values())
    assert [receipt.score for receipt in receipts] == [float(each.strip() == "ok") for each in cases.values()]
    assert (receipts[3].failure.message, receipts[3].failure.stderr) == ("It exited with status 3.", "broken\n")


def staying(folder):
    """A process that says who it is and then never ends."""
    return f"sh -c 'touch {folder}/$$.pid started; exec tail -f /dev/null'"


STARTED = "until [ -e started ]; do :; done"


async def test_children_left_behind_are_killed_however_they_detach(bench):
    child = staying(bench.folder)
    detached = [f"{child} &", f"setsid {child} &", f"(setsid {child} >/dev/null 2>&1 &) ;"]
    receipts = await bench.attempts(SHELL, [f"{each} {STARTED}; echo ok" for each in detached])
    assert [(receipt.failure.kind, receipt.score) for receipt in receipts] == [("children", 0.0)] * 3
    assert [has_ended(pid) for pid in pids(bench.folder)] == [True] * 3


async def test_a_child_is_found_although_it_is_in_the_middle_of_an_exec(bench):
    restless = bench.folder / "restless"
    restless.write_text(': >started; exec sh "$0"')
    receipts = await bench.attempts(SHELL, [f"setsid sh {restless} & {STARTED}; echo {n}" for n in range(4)])
    assert outcomes(receipts) == ["children"] * 4


async def test_an_agent_that_hangs_is_killed_with_its_children(bench):
    child = staying(bench.folder)
    (receipt,) = await bench.attempts(SHELL | {"timeout": "2s"}, [f"setsid {child} & {child}"])
    assert (receipt.failure.message, receipt.score) == ("It did not answer within the timeout of 2s.", 0.0)
    assert [has_ended(pid) for pid in pids(bench.folder)] == [True] * 2


async def test_a_child_that_drops_its_environment_ends_with_the_sandbox(bench):
    await bench.attempts(SHELL, [f"env -i setsid {staying(bench.folder)} & {STARTED}; echo ok"])
    (ref,) = bench.world.store.runs()
    await bench.executor.retain(ref.namespace, ref.uid, ())
    assert [has_ended(pid) for pid in pids(bench.folder)] == [True]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program"], "no-such-program: No such file or directory"),
        (["sh", "-c", "yes | head -c 50000 >&2; echo KeyError: model >&2; exit 1"], "y\nKeyError: model"),
    ],
)
async def test_a_broken_agent_stops_the_run_early_with_the_end_of_its_stderr(bench, command, cause):
    bench.executor.real.add("agent")
    status = (await bench.finished(agent={"command": command}, tasks=runs.inline(runs.rows(validation=100)))).status
    assert status.outcome == "failed"
    assert (status.reason_code, status.summary.endswith(cause)) == ("AgentFailed", True)
    assert status.spend.executions < 40


async def test_inputs_reach_the_agent_as_they_are(bench):
    texts = ["{{x}}", "{# x", "$(id) `id`", "$input", "a\r\nb\x00c", "'\"\\", "-rf", "naïve 😀"]
    receipts = await bench.attempts({"command": ["cat"]}, [*texts, {"a": ["é", 1]}])
    assert outcomes(receipts) == [*texts, '{"a": ["é", 1]}']


async def test_many_large_answers_at_once_all_arrive(bench):
    (bench.folder / "large").write_text("😀" * (2**18 - 1))
    agent = {"command": ["cat", "large"], "concurrency": 24}
    receipts = await bench.attempts(agent, [f"task {n}" for n in range(24)])
    assert {(len(receipt.output), receipt.attempt) for receipt in receipts} == {(2**18 - 1, 1)}


async def test_each_task_has_a_fresh_folder_its_id_and_its_seed(bench):
    receipts = await bench.attempts(SHELL, [f'ls; touch left; printf "$HONE_TASK_ID $HONE_SEED" # {n}' for n in (0, 1)])
    assert outcomes(receipts) == [f"{receipt.task} {receipt.seed}" for receipt in receipts]


async def test_the_environment_holds_only_what_the_run_gives(bench, monkeypatch):
    monkeypatch.setenv("PROVIDER_KEY", "of the user's shell")
    (receipt,) = await bench.attempts({"command": ["env"], "env": [{"name": "MODE", "value": "$(id)"}]}, ["any"])
    env = dict(line.split("=", 1) for line in receipt.output.splitlines())
    hones = {"HONE_ATTEMPT", "HONE_PROFILE", "HONE_SEED", "HONE_TASK_ID"}
    hones |= {"OTEL_BSP_SCHEDULE_DELAY", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"}
    assert set(env) == {"PATH", "HOME", "TMPDIR", "LANG", "MODE", *hones}
    assert env["MODE"] == "$(id)"


@pytest.mark.parametrize(("layout", "skill"), [("flat", "skills--a--SKILL.md"), ("tree", "skills/a/SKILL.md")])
async def test_the_profile_is_read_only_files_and_on_request_variables(bench, layout, skill):
    binary = {"weights.bin": base64.b64encode(b"\x00\xff").decode()}
    await bench.put(config_map(data={"skills--a--SKILL.md": "é\r\n", "model": "small"}, binaryData=binary))
    scripts = [
        f"cat $HONE_PROFILE/{skill}",
        "base64 $HONE_PROFILE/weights.bin",
        "stat -c %a $HONE_PROFILE/model",
        "printf ${model:-unset}",
    ]
    receipts = await bench.attempts(SHELL | {"profile": {"layout": layout, "env": layout == "tree"}}, scripts)
    assert outcomes(receipts) == ["é\r\n", "AP8=\n", "444\n", "small" if layout == "tree" else "unset"]


async def test_nothing_of_one_profile_is_left_for_the_next(bench):
    await bench.put(config_map(data={"prompt.md": "base", "memory.md": "old"}))
    handle = await bench.trying(SHELL, ["ls $HONE_PROFILE; ls $TMPDIR | grep cache; touch $TMPDIR/cache"])
    outputs = []
    for changes in ({}, {"remove": ["memory.md"]}):
        evaluation = await handle.during(handle.scope().evaluate({"tasks": ["t0"], "changes": changes}))
        outputs += [result["output"] for result in evaluation["results"]]
    assert outputs == ["memory.md\nprompt.md\n", "prompt.md\n"]


async def test_a_secret_reaches_the_agent_but_no_receipt_or_status(bench):
    value = 'correct "horse" battery'
    await bench.put(secret(value))
    agent = SHELL | {"env": [from_secret("KEY")]}
    scripts = ["echo ${#KEY}", 'echo "$KEY"', 'echo "key: $KEY" >&2; exit 1', f"echo '{json.dumps(value)}'"]
    receipts = await bench.attempts(agent, scripts)
    assert outcomes(receipts) == ["23\n", "[masked]\n", "exit", '"[masked]"\n']
    assert receipts[2].failure.stderr == "key: [masked]\n"
    handle = await bench.finished("crashing", agent=agent | {"command": ["sh", "-c", 'echo "$KEY" >&2; exit 1']})
    assert handle.status.summary.endswith("[masked]")
    assert "horse" not in handle.status.model_dump_json()
