import json

import pytest

from hone.api import names
from hone.cli import proposal_view
from hone.cli.options import Options
from hone.ports.records import Key
from hone.profiles.profile import Profile
from hone.reconcile import proposal as proposals
from tests.runs import BY_HAND, authored, bench, config_map, inline, number, row, rows  # noqa: F401

# ruff: noqa: F811

BASE = "Route.\n\nBe brief.\n"
LEARNT = "The long ticket about a card that was swallowed"
CHANGED = f"Route better. {LEARNT}\n\nBe brief.\n"
TASKS = rows(holdout=12, validation=4, train=1)


def agent(text, profile):
    return f"answer to {text}" if "better" in profile["prompt.md"] or number(text) % 4 == 0 else "no idea"


def change(text):
    return [{"type": "authored", "authored": {"set": {"prompt.md": text}}}]


async def review(bench, name, decision, comment):
    obj = await bench.records.get(names.PROPOSAL, "default", name)
    obj["spec"]["review"] = {"decision": decision, "reviewer": "ada", "comment": comment}
    await proposals.reconcile(Key.of(obj), await bench.records.replace(obj), bench.world)


@pytest.fixture
async def first(bench):
    bench.agent = agent
    await bench.put(config_map(data={"prompt.md": BASE}))
    return (await bench.finished("first", generators=change(CHANGED), tasks=inline(TASKS))).status.proposal


async def test_the_change_is_made_again_to_the_present_bytes_and_the_comment_is_a_finding(bench, first):
    await review(bench, first, "request-changes", "Say please. sk-" + "a1" * 16)
    shown = proposal_view.render(await bench.records.get(names.PROPOSAL, "default", first), Options())
    assert f"follows: {first}" in shown
    now = Profile.of(await bench.put(config_map(data={"prompt.md": BASE.replace("brief", "kind")})))
    handle = await bench.start(follows=first, generators=BY_HAND, tasks=inline(TASKS))
    context = handle.scope().context()
    assert context["baseline"] == now.fields()
    assert context["follows"]["changes"]["set"] == {"prompt.md": CHANGED.replace("brief", "kind")}
    assert [(each["rule"], each["examples"]) for each in context["findings"]] == [("review", ["Say please. [masked]"])]
    handle.scope().finish()
    assert "Say please." in (await handle.finish()).findings[0].pattern
    sealed = (await handle.proposal())["spec"]["sealed"]
    assert (sealed["baseDigest"], sealed["candidateDigest"]) == (now.digest, context["follows"]["digest"])
    assert sealed["findings"][0]["evidence"] == [f"proposal/{first}"] and "sent back" in sealed["warnings"][0]


async def test_an_answer_to_the_review_goes_before_what_was_sent_back(bench, first):
    await review(bench, first, "request-changes", "Say please.")
    handle = await bench.finished(follows=first, generators=change(CHANGED + "Say please.\n"), tasks=inline(TASKS))
    assert (await handle.proposal())["spec"]["sealed"]["generator"] == "authored"
    (seed,) = [each for each in await handle.candidates() if each["spec"]["generator"] == "follows"]
    assert "sent this change back" in seed["status"]["reason"]


async def test_a_comment_that_repeats_a_held_back_task_is_kept_from_search(bench, first):
    await review(bench, first, "feedback", "Too long.")
    await review(bench, first, "feedback", 'It fails "holdout ticket 3".')
    await review(bench, first, "request-changes", "It must give the answer to holdout ticket 11 too.")
    context = (await bench.start(follows=first, generators=BY_HAND, tasks=inline(TASKS))).scope().context()
    assert "holdout ticket" not in json.dumps(context)
    assert context["findings"][0]["examples"] == ["Too long."] and "2 comments" in context["findings"][0]["pattern"]


async def test_what_cannot_be_followed_says_why(bench, first):
    await bench.put(config_map("other", {"prompt.md": BASE}))
    held = inline([*TASKS, row(LEARNT, "holdout")])
    narrowed = {"configMapRef": {"name": "profile"}, "surfaces": {"memory": ["memory*"]}}
    for index, (spec, code, named) in enumerate(
        [
            ({"namespace": "theirs"}, "NotAvailable", first),
            ({"target": {"configMapRef": {"name": "other"}}}, "InvalidSpec", 'ConfigMap "profile"'),
            ({"tasks": held}, "InvalidSpec", "leak gate"),
            ({"target": narrowed}, "InvalidSpec", "containment gate"),
            ({"generators": authored("follows")}, "InvalidSpec", 'named "follows"'),
        ]
    ):
        status = (await bench.start(f"run-{index}", follows=first, **spec)).status
        assert (status.outcome, status.reason_code, named in status.summary) == ("failed", code, True)
    await bench.put(config_map(data={"prompt.md": BASE.replace("Route", "Send")}))
    status = (await bench.start("clash", follows=first)).status
    assert (status.reason_code, '"prompt.md", near line 1' in status.summary) == ("Outdated", True)
    await bench.put(config_map(data={"prompt.md": CHANGED}))
    assert "already in the target" in (await bench.start("there", follows=first)).status.generators[0].reason


async def test_a_copy_in_another_namespace_opens_nothing_of_the_store(bench, first):
    target = await bench.put(config_map(namespace="theirs"))
    copy = await bench.records.get(names.PROPOSAL, "default", first)
    copy["spec"]["sealed"]["target"]["uid"] = target["metadata"]["uid"]
    await bench.records.create(copy | {"metadata": {"name": first, "namespace": "theirs"}})
    assert (await bench.start(namespace="theirs", follows=first)).status.reason_code == "Corrupt"
