import shlex

import pytest
from filelock import FileLock

from tests import proposals

KEY = "sk-" + "a1" * 16


@pytest.fixture(autouse=True)
def target(hone):
    metadata = {"name": "profile", "labels": {"hone.dev/target": "true"}}
    hone.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"prompt.md": "Route."}})


def listed(hone, *flags):
    return hone.json("feedback", "list", "profile", *flags)["items"]


def test_each_option_is_recorded(hone):
    flags = "--down -m Wrong --input Ticket --answer support --corrected billing --session s --id a"
    assert hone("feedback", "add", "configmap/profile", *flags.split()).out == "feedback/a added\n"
    assert [event["feedback"] for event in listed(hone)] == [
        {"id": "a", "score": 0, "comment": "Wrong", "input": "Ticket", "output": "support", "corrected": "billing"}
        | {"session": "s", "private": False, "digest": hone.profile("profile").digest, "digestAssumed": True}
    ]
    shown = hone("feedback", "list", "cm/profile").prose
    assert "feedback/a score 0 profile " in shown
    assert "(assumed) Session s Input Ticket Answer support Corrected billing Comment Wrong" in shown


@pytest.mark.parametrize(("flags", "score"), [("--up", 1), ("--score 0", 0), ("--score 0.25", 0.25), ("-m Hm", None)])
def test_a_score_is_what_was_given(hone, flags, score):
    assert hone.json("feedback", "add", "profile", *flags.split())["feedback"].get("score") == score


def test_a_retraction_leaves_the_view_and_stays_in_the_log(hone):
    name = hone.json("feedback", "add", "profile", "--up")["id"]
    assert hone("feedback", "retract", "profile", name).out == f"feedback/{name} retracted\n"
    assert "retracted before" in hone("feedback", "retract", "profile", f"feedback/{name}").out
    assert "has no public feedback" in hone("feedback", "list", "profile").err
    assert [event.get("retracts") for event in listed(hone, "--all")] == [None, name]
    assert f"retracts feedback/{name}" in hone("feedback", "list", "profile", "--all").out


def test_private_feedback_is_listed_only_when_asked_for(hone):
    hone("feedback", "add", "profile", "-m", "whispered", "--private")
    assert listed(hone) == listed(hone, "--all") == []
    assert "whispered" in hone("feedback", "list", "profile", "--private").out


def test_it_does_not_wait_for_a_run(hone):
    with FileLock("my state/lock"):
        assert [hone.json("feedback", "add", "profile", "--up", "--id", "a")["added"] for _ in "12"] == [True, False]


def test_other_peoples_text_is_harmless_and_its_secrets_are_masked(hone):
    text = f"\x1b[2J\u202e{KEY}\nfeedback/forged"
    flags = [word for flag in ("-m", "--input", "--answer", "--corrected", "--session") for word in (flag, text)]
    hone("feedback", "add", "profile", *flags)
    for form in ("text", "json"):
        out = hone("feedback", "list", "profile", "-o", form).out
        assert out.count("[masked]") == 5
        assert not any(part in out for part in (KEY, "\x1b", "\u202e", "\nfeedback/forged"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add profile", "nothing to record"),
        ("add profile --up --down", "only one of"),
        ("add profile --up --score 0", "only one of"),
        ("add profile --score 5", "less than or equal to 1"),
        ("add profile --score nan", "feedback.score"),
        ("add profile --up --digest abc", "is not a digest"),
        ("add profile --up --id 'a b'", "feedback.id"),
        ("add profile --corrected \udcff", "UTF-8"),
        ("add profile -m \udcff", "feedback.comment"),
        ("add run/profile --up", "is not a target"),
        ("add profil --up", 'Did you mean "profile"'),
        ("list configmap/", "is not a name"),
        ("list profile -n other", "There is no ConfigMap"),
        ("retract profile a", 'no feedback with the id "a"'),
    ],
    ids=ascii,
)
def test_bad_input_is_named(hone, line, message):
    assert message in hone.refused("feedback", *shlex.split(line))
    assert listed(hone, "--all") == []


def test_a_digest_may_be_given_as_hone_prints_it(hone):
    whole = hone.profile("profile").digest
    assert whole in hone("show", "cm/profile").out
    for given in (whole[7:19], whole[7:], whole):
        said = hone.json("feedback", "add", "profile", "--up", "--digest", given)["feedback"]
        assert (said["digest"], said["digestAssumed"]) == (whole, False)
    assert f"or one of: {whole[7:19]}." in hone.refused("feedback", "add", "profile", "--up", "--digest", "0" * 12)


def test_a_score_that_a_live_verdict_will_ignore_is_pointed_out(hone):
    hone.apply(proposals.target(), proposals.run("watched", live={"type": "feedback", "initialDelay": "0s"}))
    assert hone("feedback", "add", "profile", "--down").err == ""
    hone("review", *hone.names("proposals"), "approve")
    assert "does not count toward the live verdict" in hone("feedback", "add", "profile", "--down").err
    for served in (proposals.BASE, proposals.CHANGED):
        assert hone("feedback", "add", "profile", "--down", "--digest", served.digest[7:19]).err == ""
    assert hone.json("live")["items"][0]["status"]["live"]["current"]["samples"] == 1
