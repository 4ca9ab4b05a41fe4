import base64

import pytest

from hone.api import names
from hone.api.findings import Finding
from hone.api.reports import Check, Verification
from hone.api.run import FailureCount, GeneratorStatus, RunStatus, Spend
from hone.engine.service import issue_draft, issue_opinion, issue_triage
from hone.engine.service.issue_triage import RunFacts
from hone.ports.executor import Report
from tests import metered, runs
from tests.exports import SECRET, is_clean
from tests.provider import Provider
from tests.reasons import refused_as

bench = runs.bench
REPLY = "**Owner:** Hone\nFile: not yet\nReason: ask @zebra <script>"


def verdict(case):
    assert is_clean(issue_draft.written(case, None, local=True))
    return issue_triage.signs(case)[0][:2]


async def case_of(handle):
    return RunFacts(issue_draft.spec_of(await handle.bench.records.get(*handle.key)), handle.status, None, [])


async def with_model(bench, provider, **spec):
    data = {
        key: base64.b64encode(text.encode()).decode() for key, text in (("baseUrl", provider.url), ("apiKey", SECRET))
    }
    await bench.put(runs.config_map("zebra", data, label=names.ENDPOINT, kind="Secret"))
    bench.world.settings.backoff = 0
    return await bench.start("zebra", models=[metered.model("zebra", "zebra", roles=["generator", "judge"])], **spec)


async def test_a_run_that_went_well_or_was_refused_is_not_worth_filing(bench):
    assert verdict(await case_of(await bench.start("early"))) == ("unknown", "not-yet")
    assert verdict(await case_of(await bench.finished())) == ("nobody", "no")
    absent = await bench.finished("zebra", target={"configMapRef": {"name": "zebra"}})
    assert verdict(await case_of(absent)) == ("setup", "no")
    assert issue_draft.spec_of({"spec": {"zebra": 1}}) is None
    assert verdict(RunFacts(None, absent.status, None, [])) == ("setup", "no")


async def test_an_agents_stderr_cannot_shift_the_blame(bench):
    bench.agent = lambda text, profile: runs.failure(stderr=f'Model "zebra" did not answer in 4 tries. {SECRET}')
    assert verdict(await case_of(await bench.finished())) == ("agent", "yes")


async def test_an_agent_that_fails_on_every_task_is_not_also_said_to_fail_on_some(bench):
    bench.agent = lambda text, profile: runs.failure(stderr="zebra")
    assert [sign.title for sign in issue_triage.signs(await case_of(await bench.finished()))] == [
        "The agent failed on every task"
    ]


async def test_a_sandbox_that_cannot_start_or_an_open_network_is_the_set_up(bench):
    bench.world.settings.require_network_policy, bench.network = True, "open"
    assert verdict(await case_of(await bench.finished("open"))) == ("setup", "no")
    bench.executor.reports["search"] = Report(problem="zebra/agent cannot be pulled")
    assert verdict(await case_of(await bench.finished())) == ("setup", "no")


@pytest.mark.parametrize(("status", "expected"), [(503, ("provider", "yes")), (401, ("setup", "no"))])
async def test_an_outage_is_the_providers_and_a_wrong_key_is_not(bench, status, expected):
    async with Provider(faults=lambda number: status) as provider:
        handle = await with_model(bench, provider, scorer={"type": "judge"})
        assert (await handle.finish()).outcome == "failed"
    assert verdict(await case_of(handle)) == expected


def generator(kind, code, message="zebra"):
    return {"generators": [GeneratorStatus(name="zebra", type=kind, state="failed", reason=message, reason_code=code)]}


def failures(kind, count):
    return {"failures": [FailureCount(kind=kind, count=count, message="zebra")], "spend": Spend(executions=100)}


def finding(rule, surface):
    texts = {"pattern": "zebra", "subject": "zebra", "evidence": ["zebra"], "advice": "zebra"}
    return {"findings": [Finding(rule=rule, surface=surface, count=3, sessions=1, **texts)]}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (generator("gepa", "GeneratorCrashed"), ("hone", "yes")),
        (generator("zebra", "GeneratorCrashed"), ("setup", "no")),
        (generator("catalog", "GeneratorFailed"), ("setup", "not-yet")),
        (generator("gepa", "ProviderUnavailable"), ("provider", "yes")),
        (generator("gepa", "GeneratorFailed", 'Model "zebra" did not answer in 8 tries.'), ("setup", "not-yet")),
        (failures("provider", 5), ("provider", "yes")),
        (failures("timeout", 4), ("agent", "not-yet")),
        (failures("zebra", 50) | finding("crash", "code") | {"outcome": "failed"}, ("unknown", "not-yet")),
        (failures("lost", 1) | finding("failing-skill", "skills"), ("skill", "yes")),
        (finding("provider-error", None), ("provider", "yes")),
        (finding("crash", "code"), ("agent", "yes")),
        (finding("zebra", "zebra"), ("nobody", "no")),
    ],
)
def test_each_sign_points_at_its_owner(fields, expected):
    assert verdict(RunFacts(None, RunStatus(**{"outcome": "no-improvement"} | fields), None, [])) == expected


@pytest.mark.parametrize(("check", "expected"), [("figures", ("hone", "yes")), ("receipts", ("setup", "not-yet"))])
def test_a_wrong_figure_is_hones_and_a_changed_store_is_not(check, expected):
    checks = [Check(name=check, passed=False, message="zebra")]
    verification = Verification(proposal="zebra", verified=False, checks=checks)
    assert verdict(RunFacts(None, RunStatus(outcome="proposed"), verification, [])) == expected


async def test_the_model_sees_only_the_facts_has_no_tools_and_is_charged_to_the_run(bench):
    async with Provider(lambda prompt, request: REPLY, key=SECRET) as provider:
        handle = await with_model(bench, provider)
        with refused_as("TryLater"):
            await issue_opinion.opinion(
                "default", "zebra", [], bench.world.records, bench.world.store, bench.world.runs, bench.world.locks
            )
        await handle.finish()
        opinion = await issue_opinion.opinion(
            "default", "zebra", [], bench.world.records, bench.world.store, bench.world.runs, bench.world.locks
        )
    (call,), spend = provider.calls, (await handle.reconcile()).spend
    assert is_clean(call.prompt) and "Outcome: proposed" in call.prompt and "tools" not in call.request
    assert (opinion.owner, opinion.worth_filing, opinion.reason) == ("hone", "not-yet", "ask @zebra <script>")
    assert (spend.tokens, spend.breakdown[-1].phase, handle.status.outcome) == (provider.counted, "report", "proposed")
    written = issue_draft.written(await case_of(handle), opinion, local=True)
    assert "owner Hone; worth filing not yet" in written and is_clean(written)


async def test_no_call_is_made_past_the_budget_or_the_limit(bench):
    async with Provider(lambda prompt, request: "No idea.") as provider:
        handle = await with_model(bench, provider)
        await handle.finish()
        with handle.run.transaction() as state:
            state.budget.tokens = 2000
        assert (
            "budget"
            in (
                await issue_opinion.opinion(
                    "default", "zebra", [], bench.world.records, bench.world.store, bench.world.runs, bench.world.locks
                )
            ).unavailable
        )
        assert provider.calls == []
        with handle.run.transaction() as state:
            state.budget.tokens = 10**6
        for _ in range(20):
            assert (
                "not in the form"
                in (
                    await issue_opinion.opinion(
                        "default",
                        "zebra",
                        [],
                        bench.world.records,
                        bench.world.store,
                        bench.world.runs,
                        bench.world.locks,
                    )
                ).unavailable
            )
        with refused_as("PastLimit", "20"):
            await issue_opinion.opinion(
                "default", "zebra", [], bench.world.records, bench.world.store, bench.world.runs, bench.world.locks
            )
    assert len(provider.calls) == 20
