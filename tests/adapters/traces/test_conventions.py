import base64
import json

import pytest

from tests.observe.rows import CHAT, TOOL, USAGE, agent, look, span, tokens


def vercel(operation, **usage):
    return {"ai.operationId": f"ai.{operation}"} | {f"ai.usage.{name}": number for name, number in usage.items()}


def test_vercels_spans_are_calls_and_its_root_adds_nothing():
    usage = {"inputTokens": 100, "outputTokens": 7, "cachedInputTokens": 60, "reasoningTokens": 2, "totalTokens": 107}
    call = vercel("toolCall") | {"ai.toolCall.name": "find", "ai.toolCall.args": "{}"}
    report = look(
        [
            span(1, None, vercel("streamText", **usage)),
            span(2, 1, vercel("streamText.doStream", **usage)),
            span(3, 1, call, error="Down."),
            span(4, 1, call),
        ]
    )
    assert (report.coverage, report.model_calls, tokens(report)) == ("complete", 1, (40, 7, 60, None))
    assert (report.tools["find"].calls, report.tool_errors, report.trajectory.repeated_calls) == (2, 1, 1)


@pytest.mark.parametrize("given", [100, 190], ids=["version 5", "version 6"])
def test_vercels_input_from_anthropic_may_leave_out_the_cache(given):
    raw = {"input_tokens": 100, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
    call = vercel("streamText.doStream", inputTokens=given, outputTokens=7, cachedInputTokens=60)
    call["ai.response.providerMetadata"] = json.dumps({"anthropic": {"usage": raw}})
    assert tokens(look([span(1, None, call)])) == (100, 7, 60, 30)


def test_an_embedding_has_no_output():
    report = look([span(1, None, vercel("embed", tokens=9)), span(2, 1, vercel("embed.doEmbed", tokens=9))])
    assert (tokens(report), report.lower_bounds) == ((9, 0, None, None), {})


def test_langsmiths_templates_and_retrievers_are_no_model_calls():
    kinds = {"prompt": "chat", "retriever": "embeddings", "llm": "chat"}
    spans = [{"gen_ai.operation.name": name, "langsmith.span.kind": kind} for kind, name in kinds.items()]
    spans[2] |= USAGE | {"gen_ai.usage.input_token_details": "{'audio': 0, 'cache_read': 60, 'cache_creation': 5}"}
    report = look([span(1), *(span(number, 1, each) for number, each in enumerate(spans, 2))])
    assert (report.coverage, report.model_calls, tokens(report)) == ("complete", 1, (35, 7, 60, 5))


def test_a_tools_error_is_read_from_bytes():
    message = json.dumps({"output": {"type": "tool", "tool_call_id": "1", "content": "No.", "status": "error"}})
    call = span(1, None, TOOL)
    written = base64.b64encode(message.encode()).decode()
    call["attributes"].append({"key": "gen_ai.completion", "value": {"bytesValue": written}})
    assert look([call]).tool_errors == 1


def test_a_tools_own_json_is_no_error():
    result = json.dumps({"status": "error", "tool_call_id": "1"})
    assert look([span(1, None, TOOL | {"gen_ai.tool.call.result": result})]).tool_errors == 0


def test_a_nameless_agent_that_makes_calls_is_still_the_main_one():
    nameless = span(1, None, {"openinference.span.kind": "AGENT"})
    below = [span(3, 1, agent("scout")), span(4, 3, CHAT | USAGE)]
    assert (look([nameless, *below]).subagents, look([nameless, span(2, 1, CHAT | USAGE), *below]).subagents) == (0, 1)


def test_what_only_the_outer_record_of_a_call_says_is_kept():
    outer = CHAT | USAGE | {"gen_ai.usage.cache_read.input_tokens": 60, "gen_ai.usage.cost": 0.25}
    report = look([span(1, None, outer), span(2, 1, CHAT | USAGE)])
    assert (report.model_calls, tokens(report), report.cost) == (1, (40, 7, 60, None), "0.25")


def during(first, number, name="ChatCompletion", usage=USAGE, **place):
    times = {key: first[key] for key in ("startTimeUnixNano", "endTimeUnixNano")}
    return span(number, attributes=CHAT | usage, name=name, **place) | times


@pytest.mark.parametrize("places", [[{"parent": 1}] * 2, [{"trace": 2}, {"trace": 3}]], ids=["beside", "apart"])
def test_a_client_repeats_only_a_call_of_the_same_time_and_usage(places):
    root, call = span(1), span(2, 1, CHAT | USAGE)
    twin = during(call, 3, **places[0])

    def calls(*others):
        return look([root, call, *others]).model_calls

    assert calls(twin) == calls(twin, twin, call) == 1
    assert calls(twin, during(call, 4, **places[1])) == 2
    assert calls(during(call, 3, "judge", **places[0])) == 2
    assert calls(during(call, 3, usage=USAGE | {"gen_ai.usage.output_tokens": 8}, **places[0])) == 2
    assert calls(during(span(3), 3, **places[0])) == 2
