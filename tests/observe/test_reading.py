import gzip
import io
import json
import tarfile

import pytest

from hone.observe.observation import observe
from hone.observe.read_log import RECEIPTS
from hone.wire import limits
from tests.observe.rows import SESSIONS, answered, asked, claude_session, figures, formats, jsonl, look, time, used

WHOLE = jsonl(claude_session())
HALF = b'{"type": "assistant", "mess'


def tar(*files, name="member-{}"):
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for number, content in enumerate(files):
                entry = tarfile.TarInfo(name.format(number))
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        return buffer.getvalue()


SAVED = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "no last line break": bytes.strip,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16-be": lambda data: data.decode().encode("utf-16-be"),
    "joined with boms": lambda data: data.replace(b"\n{", b"\n\xef\xbb\xbf{"),
    "gzip": gzip.compress,
    "tar of gzip": lambda data: gzip.compress(tar(gzip.compress(data))),
    "name not utf-8": lambda data: tar(data, name="\udcff{}"),
    "jq .": lambda data: "\n".join(json.dumps(json.loads(line), indent=2) for line in data.splitlines()).encode(),
    "jq -sc .": lambda data: b"[" + b",".join(data.splitlines()) + b"]",
}


@pytest.mark.parametrize("session", SESSIONS.values(), ids=SESSIONS)
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_how_a_file_was_saved_changes_nothing(session, save):
    report = look(save(jsonl(session())))
    assert figures(report) == figures(look(session()))
    report.model_dump_json()


def test_one_stream_may_hold_several_formats():
    report = look([each for session in SESSIONS.values() for each in session()])
    assert (report.sessions, report.model_calls, list(report.formats)) == (3, 13, list(SESSIONS))


@pytest.mark.parametrize("copy", [bytes, gzip.compress, SAVED["bom"], tar])
def test_a_corrupt_file_given_twice_has_its_receipts_once(copy):
    data = WHOLE + jsonl([asked(at=3, timestamp="1970-01-01T00:00:00Z"), HALF])
    once, twice = look(data), look(data, copy(data))
    assert (once.corrupt, twice.left_out) == (2, {"files that repeat another": 1})
    assert twice.model_dump(exclude={"left_out"}) == once.model_dump(exclude={"left_out"})


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (HALF, "half written"),
        (b"oops", "not JSON"),
        (b'"\xff"', "not UTF-8"),
        (b"[1]", "no row"),
    ],
)
@pytest.mark.parametrize("at", [0, 3])
def test_a_bad_line_gets_a_receipt_and_the_rest_is_read(line, reason, at):
    rows = claude_session()
    report = look([*rows[:at], line, *rows[at:]])
    (receipt,) = report.corruption
    assert (receipt.file, receipt.line, reason in receipt.reason) == ("0.jsonl", at + 1, True)
    assert (report.coverage, report.model_calls, "modelCalls" in report.lower_bounds) == ("degraded", 8, True)


def test_a_malformed_row_leaves_nothing_of_itself():
    call = {"type": "tool_use", "id": 5, "name": "Read", "input": {}}
    report = look([*claude_session(), answered("late", 99, call, session="other", output=-1)])
    assert (report.end, report.sessions, report.model_calls, report.corrupt) == (time(9), 1, 8, 1)


def test_a_format_says_why_it_refuses_a_row():
    (receipt,) = look([{"schema": "opsle.value-receipt.v9"}]).corruption
    assert "only version 1" in receipt.reason


def test_a_start_in_1970_is_left_out_of_the_time_range():
    report = look([asked(timestamp="1970-01-01T00:00:00Z"), *used("Read", 1)])
    assert (report.start, report.field_coverage["timeRange"], report.turns.count) == (time(1), "degraded", 1)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: gzip.compress(tar(data))])
def test_a_cut_archive_keeps_what_came_before(pack):
    cut = pack(jsonl([answered(f"m{n}", n) for n in range(1000)]))[:-200]
    report = look(cut)
    assert (500 < report.model_calls < 1000, report.coverage) == (True, "degraded")
    assert any("archive is cut off" in each.reason for each in report.corruption)
    assert look(cut, cut).corrupt == report.corrupt


@pytest.mark.parametrize("data", [b"", b"\n \n", b"\xef\xbb\xbf", gzip.compress(b"", mtime=0)])
def test_an_empty_file_captures_nothing(data):
    report = look(data)
    assert (report.coverage, report.corrupt, report.tokens, len(report.advice)) == ("uncaptured", 0, None, 1)


@pytest.mark.parametrize("data", [b"# Notes\n", b'{"a": 1}', bytes(range(256)), b'{"type": "started", "agentId": "a"}'])
def test_a_file_that_is_no_trace_is_skipped(data):
    report = observe([("0.jsonl", io.BytesIO(WHOLE)), ("other", io.BytesIO(data))], formats())
    assert (report.coverage, report.files, report.skipped) == ("complete", 1, ["other"])


def test_mostly_unreadable_evidence_gives_advice_and_no_finding():
    heard = []
    assert look(claude_session() + [HALF] * 9).findings
    report = look(claude_session() + [HALF] * 10, listener=heard.append)
    assert (report.coverage, report.findings, heard, len(report.advice)) == ("corrupt", [], [], 1)


def test_receipts_are_all_counted_but_not_all_listed():
    report = look([asked(), *[HALF] * RECEIPTS], [asked(at=1), HALF])
    assert (report.corrupt, len(report.corruption)) == (RECEIPTS + 1, RECEIPTS)


def test_a_row_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "TRACE_ROW_BYTES", 5 * limits.MIB)
    report = look([asked("x" * 4 * limits.MIB), asked("x" * 6 * limits.MIB, 1), answered("m", 2)])
    assert (report.turns.count, report.model_calls, [each.line for each in report.corruption]) == (1, 1, [2])


def test_a_source_is_read_as_it_comes():
    class Pipe(io.RawIOBase):
        chunks = iter(WHOLE[at : at + 7] for at in range(0, len(WHOLE), 7))

        def read1(self, _):
            return next(self.chunks, b"")

    assert observe([("pipe", Pipe())], formats()).model_calls == 8
