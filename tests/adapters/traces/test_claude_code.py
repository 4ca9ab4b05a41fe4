import pytest

from tests.observe.rows import answered, asked, claude_session, delegated, look, row, time, tokens, used


def tree(report):
    return {each.id: (each.parent, each.model_calls) for each in report.subagent_tree}


def test_a_session_has_its_figures():
    report = look(claude_session())
    assert (report.coverage, report.sessions, report.start, report.end) == ("complete", 1, time(0), time(9))
    assert (report.model_calls, report.tool_calls, report.tool_errors, tokens(report)) == (8, 7, 3, (16, 110, 800, 240))
    assert report.mcp_servers["crm"].model_dump() == {"calls": 3, "errors": 3}
    assert (report.latency["turn"].mean, report.latency["tool"].mean, report.latency["model"]) == (9000, 500, None)
    assert (report.cost, report.unavailable["cost"]) == (None, "No price is recorded.")


def test_output_with_no_stop_reason_is_a_lower_bound():
    report = look([asked(), answered("m", 1, stop=None)])
    assert (list(report.lower_bounds), report.field_coverage["tokens"]) == (["tokens.output"], "degraded")


def test_a_count_may_be_written_with_a_point():
    assert tokens(look([answered("m", 1, output=10.0)])) == (2, 10, 100, 30)


def test_a_resumed_session_repeats_no_call_or_turn():
    first = [asked(), *used("Read", 1)]
    resumed = [each | {"sessionId": "t"} for each in first] + [asked(at=5, session="t"), answered("m", 6, session="t")]
    report = look(first, resumed)
    assert (report.sessions, report.turns.count, report.model_calls, report.tool_calls) == (2, 2, 2, 1)


def test_rows_with_no_id_count_once_in_a_copy():
    rows = [asked(uuid=None)]
    assert look(rows, [*rows, answered("m", 1)]).turns.count == 1


def test_the_clients_own_error_is_no_call():
    report = look([asked(), answered("m", 1, {"type": "text", "text": "API Error: 529"}, model="<synthetic>")])
    assert (report.model_calls, report.tokens, report.turns.failed) == (0, None, 1)


def test_a_summary_alone_has_no_tokens():
    report = look([{"type": "summary", "summary": "Builds"}])
    assert (report.coverage, report.tokens, "tokens" in report.unavailable) == ("uncaptured", None, True)


def test_only_what_a_person_asked_is_a_turn():
    rows = [asked("<command-name>/clear</command-name>"), asked(at=1, isMeta=True), asked(at=2, isCompactSummary=True)]
    assert look(rows).turns is None


def test_a_skill_is_counted_by_name():
    assert list(look(used("Skill", 1, {"skill": "refunds"})).skills) == ["refunds"]


def test_a_recorded_price_is_added_once_a_message():
    assert look([answered("m", 1, costUSD=0.25), answered("m", 2, costUSD=0.25)]).cost == "0.25"


@pytest.mark.parametrize("milliseconds", [-5000, 1_780_000_009_000])
def test_an_impossible_duration_is_reported_and_left_out(milliseconds):
    report = look([asked(), row("system", 9, subtype="turn_duration", durationMs=milliseconds)])
    assert (report.latency, [(each.line, each.kind) for each in report.corruption]) == (None, [(2, "impossible")])


def test_subagents_nest_and_their_totals_are_not_added():
    inner = [asked("Look.", 2, agent="a"), *delegated(3, "b", agent="a")]
    report = look([asked(), *delegated(1, "a")], inner, [answered("m", 4, agent="b")])
    assert (tree(report), tokens(report)) == ({"a": ("main", 1), "b": ("a", 1)}, (6, 30, 300, 90))


def test_an_inline_subagent_is_linked_by_its_instructions():
    first = asked("Look.", 1.1, isSidechain=True, uuid="u", parentUuid=None)
    report = look([asked(), *delegated(1, None), first, answered("m", 1.2, isSidechain=True, parentUuid="u")])
    assert (tree(report), report.turns.count) == ({"inline-u": ("main", 1)}, 1)


def test_an_agent_with_two_possible_parents_has_none():
    report = look([asked(), *delegated(1, "a"), *delegated(2, "a"), answered("m", 3, agent="a")])
    (agent,) = report.subagent_tree
    assert (agent.parent, agent.call, agent.possible_calls) == (None, None, ["call-s-1", "call-s-2"])
    assert (report.corrupt, report.field_coverage["subagents"]) == (1, "degraded")


def test_resuming_a_subagent_is_no_second_parent():
    again = used("Task", 2, {"resume": "a", "prompt": "More."}, details={"agentId": "a"})
    assert tree(look([*delegated(1, "a"), *again, answered("m", 3, agent="a")])) == {"a": ("main", 1)}


def test_a_missing_transcript_makes_counts_lower_bounds():
    report = look([asked(), *delegated(1, "a")])
    assert (tree(report), "tokens" in report.lower_bounds, len(report.advice)) == ({"a": ("main", None)}, True, 1)


RANDOM = "msg_01Zq7Kx4Wd9RbTfYh2LcVn8P"


def spent(name, at, *blocks, given=2, iterations=None, **fields):
    reply = answered(name, at, *blocks, **fields)
    reply["message"]["usage"] = {"input_tokens": given, "output_tokens": 10, "iterations": iterations}
    return reply


def step(kind, given, output, model=None):
    return {"type": kind, "input_tokens": given, "output_tokens": output, "model": model}


@pytest.mark.parametrize("name", [RANDOM, "relay"])
@pytest.mark.parametrize(
    ("steps", "inputs"),
    [
        ([step("message", 2, 10)], {"main": 2}),
        ([step("message", 30, 4), step("message", 40, 6)], {"main": 70}),
        (
            [step("message", 1, 4), step("advisor_message", 500, 9, "wise"), step("message", 1, 6)],
            {"main": 2, "wise": 500},
        ),
        ([step("compaction", 900, 50), step("message", 2, 10)], {"main": 902}),
        ([step("message", 7, 3, "shy"), step("fallback_message", 2, 10, "main")], {"main": 2, "shy": 7}),
    ],
)
def test_usage_that_only_iterations_record_counts_once(name, steps, inputs):
    rows = [
        spent(name, 1, stop=None, model="main"),
        *(spent(name, at, iterations=steps, model="main") for at in (2, 3)),
    ]
    report = look(rows, rows[1:])
    assert {model: use.tokens.input for model, use in report.models.items()} == inputs
    assert (report.tokens.output, report.lower_bounds) == (sum(each["output_tokens"] for each in steps), {})


@pytest.mark.parametrize("name", [RANDOM, "relay"])
@pytest.mark.parametrize("stop", ["end_turn", None])
def test_replies_with_one_id_and_different_inputs_are_different_calls(name, stop):
    first = [asked(), spent(name, 1, given=100, stop=stop), spent(name, 2, given=200, stop=stop)]
    report = look(first, [spent(name, 9, given=400, session="t", stop=stop)], first[1:])
    assert (report.model_calls, report.tokens.input) == (3, 700)


def test_equal_replies_of_a_relay_differ_by_turn_session_or_request():
    rows = [spent("0", 1), asked(at=2), spent("0", 3, requestId="a"), spent("0", 4, requestId="b"), spent("0", 5)]
    assert look(rows, [spent("0", 6, session="t")]).model_calls == 5


@pytest.mark.parametrize("name", [RANDOM, "relay"])
@pytest.mark.parametrize("estimate", [0, 80])
def test_a_reply_whose_input_comes_last_is_one_call(name, estimate):
    report = look([spent(name, 1, given=estimate, stop=None), spent(name, 2, given=100)])
    assert (report.model_calls, report.tokens.input, report.lower_bounds) == (1, 100, {})


def test_tool_calls_with_one_id_each_keep_their_own_result():
    def numbered(tool, at, **fields):
        call, result = used(tool, at, **fields)
        call["message"]["content"][0]["id"] = result["message"]["content"][0]["tool_use_id"] = "call_0"
        return [call, result]

    first = [*numbered("Read", 1), *numbered("Grep", 2, failed=True), *numbered("Read", 3)]
    report = look(first, numbered("Read", 4, session="t"), first[:2])
    assert {name: (use.calls, use.errors) for name, use in report.tools.items()} == {"Read": (3, 0), "Grep": (1, 1)}
    assert report.lower_bounds == {}


def test_a_tool_that_the_provider_runs_is_a_call():
    call = {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {}}
    result = {"type": "web_search_tool_result", "tool_use_id": "a", "content": {"error_code": "unavailable"}}
    report = look([answered("m", 1, call, result)])
    assert (report.tools["web_search"].errors, report.lower_bounds) == (1, {})


@pytest.mark.parametrize(("name", "calls"), [(RANDOM, 1), ("msg_0a1b0a1b2c2c0a1b2c0a1b2c", 1), (f"msg_{1:024}", 2)])
def test_only_a_random_id_is_trusted_across_requests(name, calls):
    assert look([spent(name, 1, requestId="a"), spent(name, 2, requestId="b")]).model_calls == calls
