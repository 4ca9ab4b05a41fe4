import asyncio
import contextlib

import aiohttp

from hone.library import Hone, Report
from tests.reasons import refused_as
from tests.runs import BETTER, BY_HAND, config_map, improvement_run, router


def test_a_function_is_improved_approved_and_reverted(tmp_path):
    hone = Hone(tmp_path, agent=router)
    _, run = hone.apply(config_map(), improvement_run(agent={}))
    proposal = run["status"]["proposal"]
    assert hone.verify(proposal)["verified"]
    assert hone.get("Proposal", proposal)["spec"]["sealed"]["evidence"]["networkIsolation"] == "none"

    activation = hone.review(proposal, "approve")
    assert hone.get("ConfigMap", "profile")["data"] == {"prompt.md": "better"}
    assert hone.revert(activation["metadata"]["name"])["status"]["outcome"] == "applied"
    assert hone.get("ConfigMap", "profile")["data"] == {"prompt.md": "base"}

    hone.delete("ImprovementRun", "run")
    assert (hone.find("Candidate"), len(hone.find("Proposal"))) == ([], 1)


class OwnExecutor:
    """Plays every sandbox itself, with nothing of Hone's but its public names and its HTTP API."""

    def __init__(self):
        self.running = {}

    def refusal(self, program):
        return None

    async def image_id(self, sandbox, pod):
        return "simulator@1"

    async def ensure(self, sandbox):
        if sandbox.lane not in self.running:
            self.running[sandbox.lane] = asyncio.create_task(self.play(sandbox))
        return Report(pods=[sandbox.lane])

    async def retain(self, namespace, run_uid, lanes):
        for lane in set(self.running) - set(lanes):
            self.running[lane].cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self.running.pop(lane)

    async def play(self, sandbox):
        async with aiohttp.ClientSession(sandbox.gateway, headers={"Authorization": f"Bearer {sandbox.token}"}) as http:

            async def call(path, body=None):
                async with http.request("GET" if body is None else "POST", path, json=body) as response:
                    return await response.json()

            if sandbox.role == "generator":
                await call("/generator/v1/candidates", {"changes": BETTER})
                await call("/generator/v1/finish", {})
                return
            await call("/sandbox/v1/hello", {"pod": sandbox.lane, "network": "none"})
            request = {"pod": sandbox.lane, "results": [], "holding": [], "profile": None, "want": 8}
            while not (reply := await call("/sandbox/v1/exchange", request))["finished"]:
                profile = reply["profile"] and await call(f"/sandbox/v1/profiles/{reply['profile']}")
                request["results"] = [
                    {"lease": work["lease"], "output": router(work["input"], profile["data"]), "latencyMs": 1}
                    for work in reply["work"]
                ]


def test_the_callers_own_executor_runs_every_sandbox(tmp_path):
    executor = OwnExecutor()
    hone = Hone(tmp_path, executor=executor)
    _, run = hone.apply(config_map(), improvement_run(agent={}, generators=BY_HAND))
    evidence = hone.get("Proposal", run["status"]["proposal"])["spec"]["sealed"]["evidence"]
    assert (evidence["holdout"]["delta"], evidence["image"], executor.running) == (0.75, "simulator@1", {})


def test_a_dry_run_and_a_refused_run_write_nothing(tmp_path):
    hone = Hone(tmp_path, agent=router)
    (forecast,) = hone.apply(config_map(), improvement_run(), dry_run=True)
    assert forecast["expectedExecutions"] == 56
    with refused_as("InvalidSpec", 'Did you mean "exact"'):
        hone.apply(config_map(), improvement_run(scorer={"type": "exakt"}))
    assert hone.find("ConfigMap") == hone.find("ImprovementRun") == []


def test_a_misspelt_kind_is_refused_not_found_empty(tmp_path):
    with refused_as("BadOption", 'Did you mean "Proposal"'):
        Hone(tmp_path).find("proposals")


async def test_it_works_where_an_event_loop_runs_already(tmp_path):
    _, run = Hone(tmp_path, agent=router).apply(config_map(), improvement_run())
    assert run["status"]["outcome"] == "proposed"
