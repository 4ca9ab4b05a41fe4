"""Every reader of a user's text takes the same encodings."""

import io
import json

import pytest

from hone.api.documents import DocumentSource
from hone.app.client import manifests
from hone.engine.sealing import documents
from hone.observe.unpack import members
from hone.tasks import rows
from tests.observe.rows import claude_session, figures, jsonl, look
from tests.reasons import refused_as

MARK = "\ufeff"
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
# Detectors that guess from statistics misread the short ones, and those with few ASCII characters.
TEXTS = ["a", "hi", "a日本語", "Café 😀 \x1b[0m", "# T\n" + "─│┌┐" * 200, "q,a\n" + "退款在哪里我想知道" * 100]


@pytest.fixture(params=ENCODINGS)
def encoding(request):
    return request.param


@pytest.fixture(params=["", MARK], ids=["unmarked", "marked"])
def save(request, encoding):
    return lambda text: (request.param + text).encode(encoding)


def cells(data, name):
    return [row.cells for row in rows.read_rows(data, name, rows.format_of(name), ["input"])]


def document(data, name="page.md"):
    named = documents.Named("documents[0]", DocumentSource(file=name), name, data)
    return [each["text"] for each in documents.read([named], ())]


def streamed(data):
    return b"".join(member.stream.read() for member in members("trace", io.BytesIO(data), pytest.fail))


def test_each_reader_gets_the_text_that_was_saved(save):
    for text in TEXTS:
        assert rows.text_of(save(text), "stdin") == text
        assert document(save(text)) == [text]
        assert streamed(save(text)) == text.encode()


def test_line_ends_become_line_feeds_except_in_a_stream(save):
    data = save("a\r\nb\rc\n")
    assert [rows.text_of(data, "stdin")] == document(data) == ["a\nb\nc\n"]
    assert streamed(data) == b"a\r\nb\rc\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "input\nCafé\n"),
        ("t.jsonl", '{"input": "Café"}\n'),
        ("t.jsonl", '{"input": "Café"}'),
        ("t.json", '[{"input": "Café"}]'),
    ],
)
def test_task_files_may_be_joined_with_their_marks(save, name, text):
    assert cells(save(text + MARK + text), name) == [{"input": "Café"}] * 2


def test_yaml_tasks_and_manifests_are_read(save, tmp_path):
    assert cells(save("- input: Café\n"), "t.yaml") == [{"input": "Café"}]
    written = json.dumps({"kind": "Café"}, ensure_ascii=False)
    for name, text in {"m.yaml": "kind: Café\n---\nkind: Café\n", "m.json": written + MARK + written}.items():
        (tmp_path / name).write_bytes(save(text))
        assert [value for value, _ in manifests.read([tmp_path / name])] == [{"kind": "Café"}] * 2


def test_traces_may_be_joined_with_their_marks(save):
    joined = jsonl(claude_session()).decode().replace("\n{", f"\n{MARK}{{")
    assert figures(look(save(joined))) == figures(look(claude_session()))


def test_a_mark_inside_a_document_is_kept(save):
    assert document(save(f"One.\n{MARK}Two.")) == [f"One.\n{MARK}Two."]


def test_a_stream_is_decoded_as_it_is_read(save):
    source = io.BytesIO(data := save("Café 😀\n" * 400_000))
    assert next(members("trace", source, pytest.fail)).stream.readline() == "Café 😀\n".encode()
    assert source.tell() < len(data) / 2


@pytest.mark.parametrize(("legacy", "text"), [("cp1252", "Café"), ("cp1251", "привет"), ("gbk", "退款在哪里")])
def test_a_legacy_encoding_is_refused_and_never_guessed(legacy, text):
    data = f"input\n{text}\n".encode(legacy)
    with refused_as("Malformed", "line 2 .* UTF-8"):
        cells(data, "t.csv")
    with refused_as("Malformed", "UTF-8"):
        document(data)
    assert streamed(data) == data


def test_half_a_character_refuses_a_task_file_but_does_not_end_a_trace():
    data = "input\nab".encode("utf-16")[:-1]
    with refused_as("Malformed", "line 2 .* UTF-16"):
        cells(data, "t.csv")
    assert streamed(data).decode() == "input\na\ufffd"
