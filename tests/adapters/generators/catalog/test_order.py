from dataclasses import replace

import pytest

from hone.api.objects import validate
from hone.engine.budget import generator_shares
from hone.engine.runtime.state import Amount
from hone.ports.adapters import NoAllowance, Offer
from hone.ports.executor import Report
from hone.wire import generator as wire
from tests import runs
from tests.adapters.generators.catalog import services as served
from tests.adapters.generators.catalog.shelves import GIT, REGISTRY, started
from tests.reasons import refused_as
from tests.transcripts import Transcript

bench, services = runs.bench, served.services


class Writer:
    automatic = writes_capability = True

    def offer(self, spec, situation):
        return Offer(int("skills" in situation.globs), "It writes.")


async def with_writer(bench, services, query="x", **spec):
    adapters = bench.world.adapters
    generators = {name: adapters.generators[name] for name in ("catalog", "authored", "examples")}
    bench.world.adapters = replace(adapters, generators=generators | {"writer": Writer()})
    bench.executor.reports |= dict.fromkeys(["gen-catalog", "gen-writer", "gen-better", "gen-examples"], Report())
    profile = {"prompt.md": "base", "examples.jsonl": ""}
    return await started(bench, services, REGISTRY, query=query, profile=profile, spec={"generators": None} | spec)


def evidence(tool, error, times=1, **arguments):
    transcript = Transcript()
    for _ in range(times):
        transcript = transcript.call(tool, arguments, error)
    return {"sources": [{"inline": transcript.rows}]}


@pytest.mark.parametrize("ending", [Report(succeeded=True), Report(problem="It crashed.")])
@pytest.mark.parametrize("listed", [None, [{"type": "writer"}, {"type": "examples"}]])
async def test_a_writer_has_no_sandbox_until_the_catalog_has_ended(bench, services, listed, ending):
    handle = await with_writer(bench, services, generators=listed)
    assert handle.lanes == ["gen-catalog", "gen-examples", "search"]
    assert (await bench.call(handle.token("gen-writer"), wire.CONTEXT))[0] == 410
    (writer,) = [each for each in handle.status.generators if each.name == "writer"]
    assert writer.reason == 'It writes. It starts when "catalog" has finished.'

    bench.executor.reports["gen-catalog"] = ending
    await handle.reconcile()
    await handle.reconcile()
    assert handle.lanes == ["gen-examples", "gen-writer", "search"]
    _, context = await bench.call(handle.token("gen-writer"), wire.CONTEXT)
    assert context["allowance"]["executions"] > 300


async def test_the_tokens_of_a_writer_that_waits_are_kept_for_it(bench, services):
    handle = await with_writer(bench, services, generators=[{"type": "writer"}], budget={"tokens": 1000})
    generator_shares.require(handle.run, "catalog", measuring=Amount(500))
    with pytest.raises(NoAllowance):
        generator_shares.require(handle.run, "catalog", measuring=Amount(501))


async def test_a_writer_does_not_wait_for_a_catalog_with_nothing_to_look_for(bench, services):
    handle = await with_writer(bench, services, query=None)
    assert handle.lanes == ["gen-examples", "gen-writer", "search"]
    assert "set catalog.query" in handle.status.generators[-1].reason


async def test_a_missing_skill_selects_the_catalog_and_then_the_writer(bench, services):
    seen = evidence("Skill", "Unknown skill: refunds", skill="refunds")
    handle = await with_writer(bench, services, query=None, evidence=seen)
    assert [each.name for each in handle.status.generators if each.state == "selected"] == ["writer", "catalog"]
    assert handle.lanes == ["gen-catalog", "search"]


async def test_a_query_is_searched_whatever_the_findings_point_to(bench, services):
    seen = evidence("Bash", "The user doesn't want to proceed with this tool use.", 2)
    handle = await with_writer(bench, services, evidence=seen)
    assert handle.lanes == ["gen-catalog", "search"]


@pytest.mark.parametrize(
    ("catalog", "generators", "told"),
    [
        ({"licences": ["Apache 2"]}, None, 'catalog.licences[0]: "Apache 2" is not one SPDX identifier'),
        ({"licences": ["MIT OR ISC"]}, None, "not one SPDX identifier"),
        ({}, [{"type": "catalog"}, {"type": "catalog"}], "List only one"),
        ({}, [{"type": "composed", "composed": {"steps": [{"type": "catalog"}]}}], "List that beside it"),
    ],
)
async def test_a_wrong_catalog_is_refused_with_the_way_out(bench, services, catalog, generators, told):
    handle = await started(bench, services, REGISTRY, query="x", spec={"generators": generators}, **catalog)
    assert handle.status.outcome == "failed" and told in handle.status.summary


async def test_the_generator_needs_sources(bench):
    assert "catalog.sources" in (await bench.start(generators=[{"type": "catalog"}])).status.summary


@pytest.mark.parametrize(
    ("sources", "told"),
    [
        ([REGISTRY, REGISTRY], 'two sources are named "public"'),
        ([{"name": "a"}], "set exactly one of file, artifact, git, mcpRegistry"),
        ([GIT | {"git": GIT["git"] | {"path": "../other.git"}}], "must be a path below"),
    ],
)
def test_wrong_sources_are_refused(sources, told):
    with refused_as("InvalidSpec", told):
        validate(runs.improvement_run(catalog={"sources": sources}))
