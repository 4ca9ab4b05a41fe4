"""Nothing of one namespace is read for another."""

import contextlib
import json
import re

import pytest

from e2e import objects
from e2e.cluster import execute, message
from hone.api import operations
from hone.api.errors import BadInput
from hone.api.feedback import Feedback, Retraction
from hone.api.yardstick import YardstickDecision
from hone.app.client.cluster import ClusterBackend
from hone.gateway.clients import ClientRoutes
from hone.kube.client import Client, Forbidden
from hone.wire.client import PREFIX

PROXY = "/api/v1/namespaces/hone-system/services/https:hone:api/proxy/api/v1/namespaces"
YARDSTICK = {
    "goal": "Ours",
    "measure": {"name": "reopened", "direction": "lower", "scope": "production"},
    "next": {"method": "Add tasks", "bound": "one run"},
}


async def test_the_operators_api_takes_only_a_token_for_hone_with_a_role_in_that_namespace(spaces, tmp_path):
    ours, theirs = spaces(), spaces()
    (tmp_path / "tasks.csv").write_text("input,expected\na,A\n")
    ours.hone("upload", tmp_path / "tasks.csv")
    for_hone = ours.kubectl("create", "token", "hone-author", "--audience=hone").stdout.strip()
    for_the_api_server = ours.kubectl("create", "token", "hone-author").stdout.strip()

    async with contextlib.aclosing(await Client.connect()) as client:

        async def upload(space, token):
            async with client.open(
                "POST", f"{PROXY}/{space.name}/artifacts", b"x", headers={"Hone-Token": token}
            ) as answer:
                return await answer.json()

        assert "artifact" in await upload(ours, for_hone)
        with pytest.raises(Forbidden, match="may not create artifacts"):
            await upload(theirs, for_hone)
        for token in ("", "nonsense", for_the_api_server):
            with pytest.raises(Forbidden, match="Send a token"):
                await upload(ours, token)


def test_an_upload_is_unknown_in_another_namespace(spaces, tmp_path):
    ours, theirs = spaces(), spaces()
    (tmp_path / "tasks.csv").write_text("input,expected\n" + "".join(f"t{n},T{n}\n" for n in range(5)))
    run = objects.run()
    run["spec"]["tasks"]["sources"] = [{"artifact": ours.hone("upload", tmp_path / "tasks.csv").stdout.strip()}]
    for space in (ours, theirs):
        space.apply(objects.target(), run)
    five = ours.outcome("run/run")
    assert five["status"]["outcome"] == "needs-measurement"
    assert "at least 6" in message(five)
    assert "nothing with that digest was uploaded" in message(theirs.outcome("run/run"))


async def test_a_token_with_every_role_opens_each_route_in_its_own_namespace_alone(spaces):
    ours, theirs = spaces(), spaces()
    ours.kubectl("create", "serviceaccount", "all")
    ours.kubectl("create", "rolebinding", "all", "--clusterrole=admin", f"--serviceaccount={ours.name}:all")
    headers = {"Hone-Token": ours.kubectl("create", "token", "all", "--audience=hone").stdout.strip()}
    # From the operator's own table, so that no route can be left out.
    routes = [route for route in ClientRoutes(None, None).table() if route.path.startswith(PREFIX)]
    assert len(routes) > 10

    async with contextlib.aclosing(await Client.connect()) as client:

        async def forbidden(space, route):
            rest = re.sub(r"\{.*?\}", "x", route.path.removeprefix(PREFIX).split("/", 2)[2])
            body = b"{}" if route.method == "POST" else None
            try:
                async with client.open(route.method, f"{PROXY}/{space.name}/{rest}", body, headers=headers):
                    return False
            except BadInput as error:
                return isinstance(error, Forbidden)

        for route in routes:
            assert (await forbidden(ours, route), await forbidden(theirs, route)) == (False, True), route.path


async def test_twin_namespaces_share_nothing_and_one_made_again_starts_empty(spaces, tmp_path):
    ours, theirs = spaces(), spaces()
    # With one look allowed, a shared count would end one of the two runs.
    run = objects.run(gates={"maxLooks": 1})
    for space in (ours, theirs):
        space.apply(objects.target(), run)
    ended = [space.outcome("run/run") for space in (ours, theirs)]
    assert [each["status"]["outcome"] for each in ended] == ["proposed"] * 2, list(map(message, ended))
    proposal = ended[0]["status"]["proposal"]
    (tmp_path / "tasks.csv").write_text("input,expected\na,A\n")

    async with contextlib.aclosing(await Client.connect()) as client:
        mine, other = (ClusterBackend(client, space.name, print, print) for space in (ours, theirs))
        for backend, status in zip((mine, other), (each["status"] for each in ended), strict=True):
            paid_for = [json.loads(line)["manifest"] async for line in await backend.call(operations.RECEIPTS, "run")]
            assert paid_for == [status["manifest"]] * status["spend"]["executions"]
            assert len(paid_for) >= 2 * len(objects.rows())
        artifact = await mine.upload(ours.name, tmp_path / "tasks.csv")
        for private in (False, True):
            await mine.call(
                operations.ADD_FEEDBACK, "profile", Feedback(id=f"said-{private:d}", score=0, private=private)
            )
        await mine.call(operations.RECORD_YARDSTICK, "profile", YardstickDecision.model_validate(YARDSTICK))
        ours.review(proposal)
        assert ours.outcome(f"activation/{proposal}")["status"]["outcome"] == "applied"
        assert theirs.get("configmap/profile")["data"] == objects.target()["data"]

        async def logs(backend):
            of_target = (operations.FEEDBACK_LOG, operations.PRIVATE_FEEDBACK_LOG, operations.YARDSTICKS)
            listed = [list(await backend.call(each, "profile")) for each in of_target]
            return list(map(len, [*listed, await backend.call(operations.QUARANTINED)]))

        async def knows_nothing_of_ours(backend):
            assert await logs(backend) == [0, 0, 0, 0]
            assert not await backend.call(operations.DELETE_ARTIFACT, artifact)
            with pytest.raises(BadInput, match="no feedback with the id"):
                await backend.call(operations.RETRACT_FEEDBACK, "profile", Retraction(id="said-0"))
            for read in (operations.VERIFY, operations.WHOLE_DIFF, operations.PATCH):
                with pytest.raises(BadInput, match=r"There is no|does not exist"):
                    await backend.call(read, proposal)
            with pytest.raises(BadInput, match=r"There is no|does not exist"):
                await anext(await backend.call(operations.RECEIPTS, proposal))

        async def next_outcome():
            # On another target, since the count of this one started again when its change was applied.
            ours.apply(objects.target("other"))
            again = objects.run(on="other", gates={"maxLooks": 1})
            again["metadata"] = {"name": "again", "namespace": ours.name}
            return (await mine.forecast(again, [], {})).outcome

        await knows_nothing_of_ours(other)
        assert await logs(mine) == [1, 1, 1, 0]
        assert await next_outcome() == "needs-measurement"

        execute("kubectl", "delete", "namespace", ours.name)
        execute("kubectl", "create", "namespace", ours.name)
        ours.apply(objects.target())
        await knows_nothing_of_ours(mine)
        assert await next_outcome() is None
