import json

import pytest

from tests.observe.rows import codex_session, event, look, meta, ran, time, tokens, total, turn, v7


def fork(parent, at=10):
    copied = [each | {"timestamp": time(at + 0.001)} for each in parent]
    return [meta(at, forked_from_id=parent[0]["payload"]["id"]), *copied, *turn(at + 2, 4)]


def test_a_call_is_a_change_in_the_total_and_input_excludes_the_cache():
    report = look([*codex_session(), event("token_count", 7, info=None)])
    assert (report.coverage, list(report.models), report.model_calls) == ("complete", ["gpt-5"], 3)
    assert (tokens(report), report.left_out) == ((120, 21, 180, None), {"running totals that repeat": 3})


def test_a_total_that_starts_again_is_a_restart():
    assert tokens(look([meta(0), total(1, 1), total(2, 2), total(3, 0), total(4, 3, last=3)]))[1] == 35


def test_a_total_that_skips_calls_keeps_their_tokens():
    report = look([meta(0), total(1, 1), total(2, 3)])
    assert (report.model_calls, tokens(report)[1], "modelCalls" in report.lower_bounds) == (2, 21, True)


def test_a_total_from_before_the_file_is_left_out():
    report = look([meta(0), total(1, 5)])
    assert (tokens(report)[1], report.corrupt, "tokens" in report.lower_bounds) == (7, 1, True)


def test_a_fork_alone_counts_its_history_and_says_so():
    report = look(fork(codex_session()))
    assert (report.sessions, report.model_calls, "fork" in report.advice[0]) == (1, 4, True)


@pytest.mark.parametrize("arrange", [lambda a, b: (a, b), lambda a, b: (b, a), lambda a, b: (b + a,)])
def test_a_fork_with_its_parent_counts_their_history_once(arrange):
    report = look(*arrange(codex_session(), fork(codex_session())))
    assert (report.sessions, report.model_calls, report.tool_calls, report.turns.count) == (2, 4, 1, 4)
    assert (tokens(report)[1], report.advice) == (28, [])


def test_a_fork_without_turn_ids_is_told_from_its_history():
    parent = [meta(0), total(1, 1), total(2, 2), total(3, 3)]
    assert look(parent, [*fork(parent)[:5], total(15, 4)]).model_calls == 4


def test_sessions_with_the_same_totals_and_turn_numbers_stay_apart():
    def session(at):
        return [meta(at), event("task_started", at, turn_id="1"), event("user_message", at, message="Hi"), total(at, 1)]

    report = look(session(1), session(2))
    assert (report.model_calls, report.turns.count) == (2, 2)


def test_a_copy_of_a_rollout_with_no_header_counts_once():
    assert look(codex_session()[1:], codex_session()[1:]).model_calls == 3


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Exit code: 0\nOutput:\nExit code: 1", 0),
        ("Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 2\n", 1),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), 1),
        (json.dumps({"output": "yes", "metadata": "mine"}), 0),
        ([{"type": "input_text", "text": "Script failed\n"}], 1),
    ],
)
def test_a_failure_is_read_from_the_output(output, failed):
    report = look([meta(0), *ran(1, output)])
    assert (report.tool_errors, report.corrupt) == (failed, 0)


@pytest.mark.parametrize(
    ("namespace", "name"), [("mcp__crm", "find"), ("mcp__crm__", "find"), (None, "mcp__crm__find")]
)
def test_a_servers_tool_is_named_and_its_failure_seen(namespace, name):
    ended = event("mcp_tool_call_end", 1.4, call_id="call-1", result={"Ok": {"content": [], "isError": True}})
    report = look([meta(0), *ran(1, "No.", name, namespace=namespace), ended])
    assert (list(report.tools), report.mcp_servers["crm"].errors) == (["mcp__crm__find"], 1)


def test_a_spawned_thread_is_a_subagent():
    source = {"subagent": {"thread_spawn": {"parent_thread_id": v7(0), "depth": 1, "agent_type": "explorer"}}}
    report = look(codex_session(), [meta(10, source=source), *turn(11, 1)])
    assert [(each.type, each.parent, each.model_calls) for each in report.subagent_tree] == [("explorer", "main", 1)]
    assert (report.sessions, report.turns.count) == (1, 3)


def test_a_row_with_no_payload_is_corrupt():
    assert look([*codex_session(), {"timestamp": time(9), "type": "event_msg"}]).corrupt == 1


def work(at, calls):
    """A turn of a client that writes no turn ids."""
    asked = event("user_message", at, message="Go on.")
    return [asked, *ran(at + 0.1, "Exit code: 1"), total(at + 0.7, calls), event("task_complete", at + 0.8)]


def forked(parent, at, pace, *own):
    copied = [each | {"timestamp": time(at + pace * number)} for number, each in enumerate(parent)]
    return [meta(at, forked_from_id=parent[0]["payload"]["id"]), *copied, *own]


def counts(*files):
    report = look(*files)
    assert report.lower_bounds == {}
    return report.model_calls, report.tokens.output, report.tool_calls, report.tool_errors, report.turns.completed


PARENT = [meta(0), *work(1, 1), *work(2, 2)]
any_pace = pytest.mark.parametrize("pace", [0, 0.4, 3])


@any_pace
def test_a_replay_counts_once_however_long_it_takes(pace):
    child = forked(PARENT, 100, pace, *work(200, 3))
    assert (
        counts(PARENT, child) == counts(child, PARENT) == counts(child) == counts(child, child[:-1]) == (3, 21, 3, 3, 3)
    )
    assert look(PARENT, child).turns.count == 3


@any_pace
def test_forks_of_a_missing_parent_share_its_history(pace):
    first, second = forked(PARENT, 100, pace, *work(200, 3)), forked(PARENT, 300, pace, total(400, 4, last=2))
    assert counts(second, first)[:3] == (4, 35, 3)


@any_pace
def test_a_fork_of_a_fork_repeats_neither(pace):
    child = forked(PARENT, 100, pace, *work(200, 3))
    assert counts(forked(child, 300, pace, *work(400, 4)), PARENT, child) == (4, 28, 4, 4, 4)


def test_what_a_parent_does_after_the_fork_is_not_in_the_copy():
    assert counts([*PARENT, *work(150, 3)], forked(PARENT, 100, 0, *work(100.1, 3))) == (4, 28, 4, 4, 4)


def record(at, name, given, output):
    usage = {"input_tokens": given, "cached_input_tokens": 0, "output_tokens": output}
    return event(None, at, "token_usage_record", response_id=name, usage=usage)


def test_a_compaction_that_the_totals_leave_out_is_a_call():
    parent = [meta(0), record(1, "a", 100, 7), total(1, 1), record(2, "b", 900, 50), total(2, 1)]
    report = look(parent, forked(parent, 100, 3))
    assert (report.model_calls, tokens(report)[:2], report.lower_bounds) == (2, (940, 57), {})


def test_a_search_that_the_provider_runs_is_a_call():
    def search(at):
        return event("web_search_call", at, "response_item", status="completed", action={"query": "tax"})

    parent = [meta(0), search(1), total(2, 1), search(3), total(4, 2)]
    report = look(parent, forked(parent, 100, 3))
    assert (report.tools["web_search"].calls, report.lower_bounds) == (2, {})


def test_different_calls_with_one_id_stay_apart():
    rows = [*ran(1, "Exit code: 0", "find"), *ran(2, "Exit code: 1", "send")]
    for each in rows:
        each["payload"]["call_id"] = "call_0"
    assert {name: use.errors for name, use in look([meta(0), *rows]).tools.items()} == {"find": 0, "send": 1}
