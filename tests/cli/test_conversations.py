"""`hone tasks` and the exports of tasks, for conversations and criteria."""

import csv
import io

from tests.cli.test_criteria import in_order, runs  # noqa: F401
from tests.exports import SECRET

# ruff: noqa: F811


def ids(hone, *words):
    return [each["id"] for each in hone.json("tasks", *words)["items"]]


def test_a_task_is_shown_as_its_conversation_with_each_criterions_reason(hone, runs):
    said = hone("tasks", "talk", "hasty").out
    assert in_order(
        said,
        "Input User: refund 2",
        'State {"owner": "zebra", "refunded": [9]}',
        'For zebra-calls: ["verify", "refund"]',
        "fails zebra-calls; score 1",
        'user refund 2 tool refund {"order": 2} result "refunded" agent done 2',
        "ended The user's messages ran out.",
        'end state shop: {"refunded": [9, 2]',
        "reason The end state",
        "criterion zebra-calls: score 0. It did not call verify.",
    )
    played = hone("tasks", "talk", "played").out
    assert in_order(played, "Simulated user: You are zebra", "user verify 4", "The simulated user ended")
    assert "zebra-calls: score 1. " in hone("tasks", "talk", "good").prose
    assert "verify 1 / refu" in hone("tasks", "talk").out


def test_a_conversation_that_failed_is_shown_as_far_as_it_got(hone, runs):
    said = hone("tasks", "talk", "cut").out
    assert in_order(said, "agent done 5 user zebra crash ended A failure cut", "failure It exited")
    (attempt,) = hone.json("tasks", "talk", "cut")["baseline"]["attempts"]
    assert [turn["reply"] for turn in attempt["transcript"]["turns"]] == ["done 5", None]


def test_secrets_and_escapes_in_a_transcript_or_a_state_are_harmless(hone, runs):
    for flags in ((), ("-o", "json")):
        said = hone("tasks", "talk", "odd", *flags).out
        assert "note" in said and SECRET not in said and "\x1b" not in said


def test_failed_and_worse_count_criteria_and_one_can_be_chosen(hone, runs):
    assert ids(hone, "talk", "--failed") == ["cut", "closed", "hasty"]
    assert ids(hone, "talk", "--criterion", "zebra-calls") == ["closed", "hasty", "good"]
    assert ids(hone, "talk", "--criterion", "zebra-calls", "--failed") == ["closed", "hasty"]
    assert ids(hone, "blocked", "--worse") == ids(hone, "blocked")[:1] == ["zebra-holdout-2"]
    assert ids(hone, "blocked", "--worse", "--criterion", "zebra-cites") == []
    assert "zebra-holdout-2 holdout 0 1 zebra-email worse" in hone("tasks", "blocked", "--worse").prose
    narrowed = hone("tasks", "blocked", "--worse", "--criterion", "zebra-email")
    assert "zebra-holdout-2 holdout 1 0" in narrowed.prose and "those of the criterion" in " ".join(
        narrowed.err.split()
    )
    assert len(ids(hone, "printed", "--criterion", "zebra.k", "--failed")) == 6
    assert '"zebra-calls"' in hone.refused("tasks", "talk", "--criterion", "zebra-call")
    assert "Leave them out" in hone.refused("tasks", "talk", "good", "--criterion", "zebra-calls")


def test_nothing_of_an_unseen_conversation_is_shown_but_its_scores(hone, runs):
    hone("tasks", "talk", "hasty")
    commands = [("tasks", "talk"), ("tasks", "talk", "--criterion", "zebra-calls"), ("get", "receipts", "talk")]
    commands += [("export", "talk", "--format", form) for form in ("markdown", "html")]
    shown = [hone(*words, *flags).out for words in commands for flags in ((), ("-o", "json"))]
    shown += [hone("show", "talk").out, str(runs["talk"])]
    shown += [hone.refused("tasks", "talk", "closed"), hone("export", "talk", "--format", "csv", "--deidentify").out]
    assert [word for word in ("okapi", "quagga", "tapir") if word in "".join(shown)] == []
    assert hone.json("tasks", "talk", "--failed")["items"][1]["baseline"]["criteria"] == {"zebra-calls": 0}
    opened = hone("tasks", "talk", "closed", "--open").out
    assert all(word in opened for word in ("okapi", "quagga", "tapir"))


def test_the_table_of_tasks_has_each_criterions_scores(hone, runs):
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(hone("export", "blocked", "--format", "csv").out))}
    columns = ("change", "criteria_failed", "criteria_worse", "baseline:zebra-email", "candidate:zebra-email")
    assert [rows["zebra-holdout-2"][each] for each in columns] == ["worse", "zebra-email", "zebra-email", "1.0", "0.0"]
    assert [rows["zebra-holdout-4"][each] for each in ("change", "candidate:zebra-names")] == ["better", ""]
    assert "User: verify 1\nUser: refund 1" in hone("export", "talk", "--format", "csv").out
