from types import SimpleNamespace

from hone.api import names
from hone.app.client.apply import put
from tests import runs

bench = runs.bench


async def test_a_run_is_signed_by_its_creator_alone_and_its_proposal_names_them(bench):
    async def apply_as(user, **spec):
        async def whoami():
            return user

        run = runs.improvement_run(**spec)
        run["metadata"]["annotations"] = {names.AUTHOR: "copied from elsewhere"}
        return (await put(SimpleNamespace(local=False, records=bench.records, whoami=whoami), run, print)).obj

    await bench.put(runs.config_map())
    await apply_as("ada")
    handle = runs.Handle(bench, await apply_as("bob", budget={"executions": 2000}))
    await handle.finish()
    assert names.annotation(await handle.proposal(), names.AUTHOR) == "ada"
