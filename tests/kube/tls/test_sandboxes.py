"""What sandboxes are told of the gateway's certificate, and when one is replaced for it."""

from dataclasses import replace

import pytest
import trustme

from hone.kube.executor import JobExecutor
from hone.wire.tls import Trust
from tests.certificates import OWN, home, keeper, put, users  # noqa: F401
from tests.kube.test_executor import AGENT, GENERATOR, OPERATOR, SEARCH, server  # noqa: F401

# ruff: noqa: F811

URL = "https://10.96.0.7:8080"
USERS_GENERATOR = replace(GENERATOR, program=AGENT, calls_models=True)
each_lane = pytest.mark.parametrize("sandbox", [SEARCH, GENERATOR, USERS_GENERATOR])


async def ensure(server, sandbox, tls):
    return await JobExecutor(server, OPERATOR, tls).ensure(replace(sandbox, gateway=URL) if tls else sandbox)


def environments(job):
    pod = job["spec"]["template"]["spec"]
    containers = [*pod.get("initContainers", []), *pod["containers"]]
    return {each["name"]: {one["name"]: one.get("value") for one in each["env"]} for each in containers}


@pytest.mark.parametrize(
    ("sandbox", "caller"), [(SEARCH, "driver"), (GENERATOR, "generator"), (USERS_GENERATOR, "relay")]
)
async def test_one_container_calls_the_gateway_and_is_told_what_to_trust(server, home, sandbox, caller):
    await ensure(server, sandbox, tls := await keeper(home))
    found = environments(server.job)
    assert {name: Trust.of(env) for name, env in found.items() if URL in env.values()} == {caller: tls.trust}


async def test_a_users_generator_speaks_plain_http_only_to_a_relay_that_has_no_credential(server, home):
    await ensure(server, USERS_GENERATOR, await keeper(home))
    found = environments(server.job)
    for name in ("HONE_GATEWAY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        assert found["generator"][name].startswith("http://127.0.0.1:")
    assert "HONE_TOKEN" not in found["relay"]


@each_lane
@pytest.mark.parametrize("switch", ["on", "off"])
async def test_a_job_is_replaced_when_tls_is_switched(server, home, sandbox, switch):
    before, after = (None, await keeper(home))[:: 1 if switch == "on" else -1]
    await ensure(server, sandbox, before)
    await ensure(server, sandbox, after)
    assert server.job is None
    for _ in range(2):
        await ensure(server, sandbox, after)
        assert server.job


@each_lane
async def test_a_job_outlasts_a_renewal_and_is_replaced_for_an_authority_that_it_does_not_know(server, home, sandbox):
    authority = trustme.CA()
    await put(home, users(authority))
    await ensure(server, sandbox, await keeper(home, OWN))
    renewal = users(authority)
    await put(home, renewal | {"ca.crt": renewal["ca.crt"] + users()["ca.crt"]})
    for tls in (await keeper(home, OWN), await keeper(home, "absent")):
        await ensure(server, sandbox, tls)
        assert server.job
    await put(home, users())
    await ensure(server, sandbox, await keeper(home, OWN))
    assert server.job is None


async def test_without_a_certificate_a_lane_waits_and_says_why(server, home):
    report = await ensure(server, SEARCH, await keeper(home, OWN))
    assert (server.job, report.faulty, 'Secret "own"' in report.waiting) == (None, True, True)
