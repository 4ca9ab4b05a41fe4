"""Both backends, and the roles of the routes."""

import pytest

from hone.api import names, operations
from hone.api.feedback import Feedback, Retraction
from tests.gateway.test_feedback import API_ROLES, backend, cluster, local, target  # noqa: F401
from tests.reasons import refused_as
from tests.yardsticks import decision, fields

# ruff: noqa: F811


@pytest.mark.parametrize(("method", "body", "role"), [("POST", fields(), "author"), ("GET", None, "viewer")])
async def test_a_route_is_open_to_one_role_of_one_namespace(cluster, local, method, body, role):
    expected = {None: 401, f"theirs:{role}": 403} | {f"ours:{each}": 403 for each in API_ROLES if each != role}
    assert {token: (await cluster.call(method, "yardsticks", body, token))[0] for token in expected} == expected
    assert await local.call(operations.YARDSTICKS, "profile") == []
    assert (await cluster.call(method, "yardsticks", body, f"ours:{role}"))[0] == 200
    assert await cluster.call("GET", "yardsticks", None, "theirs:viewer", "theirs") == (200, [])


async def test_a_decision_is_kept_once_and_the_next_must_follow_it(backend, local):
    first = await backend.call(operations.RECORD_YARDSTICK, "profile", decision())
    assert first.added and not (await backend.call(operations.RECORD_YARDSTICK, "profile", decision())).added
    with refused_as("Outdated", f"--after {first.entry.id}"):
        await backend.call(operations.RECORD_YARDSTICK, "profile", decision("Another"))
    second = await backend.call(operations.RECORD_YARDSTICK, "profile", decision("Another", predecessor=first.entry.id))
    late = await backend.call(
        operations.RECORD_YARDSTICK, "profile", decision("Old", decidedAt="2020-01-01T01:00:00+01:00")
    )
    assert (late.current, late.entry.decided_at) == (second.entry.id, "2020-01-01T00:00:00.000000Z")
    assert await backend.call(operations.YARDSTICKS, "profile") == [first.entry, second.entry, late.entry]
    await local.records.delete(await local.records.get(names.CONFIG_MAP, "ours", "profile"))
    await local.records.create(target())
    assert await backend.call(operations.YARDSTICKS, "profile") == []


async def test_only_the_targets_own_standing_public_feedback_can_be_cited(local):
    await local.records.create(target(name="other"))
    await local.call(operations.ADD_FEEDBACK, "other", Feedback(id="others", score=0))
    for name in ("public", "private", "retracted"):
        await local.call(operations.ADD_FEEDBACK, "profile", Feedback(id=name, score=0, private=name == "private"))
    await local.call(operations.RETRACT_FEEDBACK, "profile", Retraction(id="retracted"))
    for name in ("others", "private", "retracted", "absent"):
        with refused_as("NotFound", f"feedback/{name}"):
            await local.call(operations.RECORD_YARDSTICK, "profile", decision(counterevidence=[f"feedback/{name}"]))
    citing = decision(counterevidence=["feedback/public"])
    await local.call(operations.RECORD_YARDSTICK, "profile", citing)
    await local.call(operations.RETRACT_FEEDBACK, "profile", Retraction(id="public"))
    assert not (await local.call(operations.RECORD_YARDSTICK, "profile", citing)).added


async def test_bad_bodies_are_refused_with_the_reason(cluster, local):
    for body, reason in [
        (b"{", "cannot be read as JSON"),
        (b" " * 200_000, "128 KiB"),
        ([], "must be a mapping"),
        (fields("\ud800"), "yardstick.goal"),
        (fields(" "), "cannot be blank"),
        (fields("Use sk-" + "a1" * 16), "looks like a secret"),
        (fields(id="live-1"), "Hone records itself"),
        (fields(source="live"), "unknown field"),
        (fields(decidedAt="2999-01-01T00:00:00Z"), "in the future"),
        (fields(decidedAt="2020-01-01"), "with its zone"),
        (fields(counterevidence=["It felt worse"]), "is not a reference"),
        (fields(counterevidence=["run/../x"]), "is not a record of"),
        (fields(predecessor="nothing"), "has no yardstick"),
    ]:
        status, (answer,) = await cluster.call("POST", "yardsticks", body, "ours:author")
        assert status == 422 and reason in answer["error"]
    assert await local.call(operations.YARDSTICKS, "profile") == []
    with refused_as("NotLabelled", "unlabelled"):
        await cluster.backend.call(operations.RECORD_YARDSTICK, "unlabelled", decision())
