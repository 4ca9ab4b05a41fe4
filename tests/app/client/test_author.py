from types import SimpleNamespace

from hone.api import names
from hone.app.client.apply import put
from tests import runs
from tests.schedules import improvement_schedule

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


async def test_a_schedule_is_signed_by_whoever_last_edited_its_template(bench):
    async def author_after(user, **spec):
        async def whoami():
            return user

        backend = SimpleNamespace(local=False, records=bench.records, whoami=whoami)
        return names.annotation((await put(backend, improvement_schedule(**spec), print)).obj, names.AUTHOR)

    assert await author_after("ada") == await author_after("bob", suspend=True) == "ada"
    assert await author_after("bob", run={"budget": {"executions": 5}}) == "bob"
