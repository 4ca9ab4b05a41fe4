import json

import pytest

from hone.api import names
from hone.engine.sealing.documents import without_held_back
from hone.library import Hone
from hone.wire import generator, limits
from tests import runs
from tests.measure.runs import task
from tests.reasons import refused_as
from tests.runs import BY_HAND, config_map, improvement_run, router, rows

bench = runs.bench


def from_key(key):
    return {"configMapKeyRef": {"name": "pages", "key": key}}


async def test_documents_are_sealed_with_the_run_and_served_in_pages(bench, monkeypatch):
    await bench.put(config_map("pages", {"a.md": "First.\r\n" * 9}, label=names.SOURCE))
    listed = [{"source": "faq", "text": "Second.", "date": "2026-01-31"}]
    handle = await bench.start(generators=BY_HAND, documents=[from_key("a.md"), {"inline": listed}])
    await bench.put(config_map("pages", {"a.md": "Edited."}, label=names.SOURCE))
    await bench.restart()
    monkeypatch.setattr(limits, "MIB", 50)
    assert handle.scope().documents(0) == {
        "documents": [{"source": "pages/a.md", "text": "First.\n" * 9, "date": None}],
        "next": 1,
    }
    monkeypatch.undo()
    await (await handle.pod("search")).exchange()
    page = await bench.call(handle.token("gen-own"), f"{generator.DOCUMENTS}?offset=1")
    assert page == (200, {"documents": listed, "next": None})


async def test_a_step_of_a_chain_gets_the_documents(bench):
    await bench.put(config_map(data={"knowledge.jsonl": ""}))
    bench.agent = lambda text, profile: f"answer to {text}" if "ticket" in profile["knowledge.jsonl"] else "no"
    chain = [{"type": "composed", "composed": {"steps": [{"type": "knowledge"}]}}]
    handle = await bench.finished(generators=chain, documents=[{"inline": [{"text": "Answer each ticket."}]}])
    assert handle.status.outcome == "proposed"


def forecast(folder, files, **source):
    for name, content in files.items():
        (path := folder / "pages" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    (tasks := folder / "tasks.json").write_text(json.dumps(rows()))
    run = improvement_run(
        generators=None, documents=[{"file": str(folder / "pages")} | source], tasks={"sources": [{"file": str(tasks)}]}
    )
    return Hone(folder / "hone", agent=router).apply(config_map(data={"knowledge.jsonl": ""}), run, dry_run=True)


def test_a_folder_gives_its_texts_and_rows_but_no_hidden_file_or_image(tmp_path):
    files = {
        "a.md": b"A.",
        "deep/b.jsonl": b'{"text": "B."}\n{"text": "C."}',
        ".env": b"A=1",
        "c.png": b"\x89PNG\0\0\0",
    }
    assert "passages of 3 documents" in json.dumps(forecast(tmp_path, files))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_task_file_is_refused_among_the_documents_however_it_was_saved(tmp_path, encoding, line_end):
    (tasks := tmp_path / "tasks.jsonl").write_bytes(line_end.join(map(json.dumps, rows())).encode(encoding))
    (copy := tmp_path / "copy.txt").write_bytes(tasks.read_bytes())
    run = improvement_run(generators=None, documents=[{"file": str(copy)}], tasks={"sources": [{"file": str(tasks)}]})
    with refused_as("Unsafe", "copy.txt"):
        Hone(tmp_path / "hone", agent=router).apply(config_map(data={"knowledge.jsonl": ""}), run, dry_run=True)


def test_a_page_saved_as_utf_16_is_not_taken_for_an_image(tmp_path):
    files = {"a.md": b"A.", "b.txt": "Bé.\r\n".encode("utf-16"), "c.jsonl": '{"text": "C."}'.encode("utf-16")}
    assert "passages of 3 documents" in json.dumps(forecast(tmp_path, files))


def test_a_page_may_have_any_iso_date_or_none(tmp_path):
    days = ["2026", "'2026-03'", "2026-03-02  # checked", '"2026-03-02T09:00:00Z"', "", '""']
    files = {f"{n}.md": f"---\ndate: {day}\n---\nPage {n}.\ndate: soon\n".encode() for n, day in enumerate(days)}
    assert "passages of 6 documents" in json.dumps(forecast(tmp_path, files))


def test_the_date_of_a_source_stands_in_for_one_that_cannot_be_read(tmp_path):
    assert "of 1 document" in json.dumps(forecast(tmp_path, {"a.md": b"---\ndate: May\n---\nA."}, date="2019-05-01"))


@pytest.mark.parametrize(
    ("files", "source", "code", "message"),
    [
        ({"a.pdf": b"%PDF-1.7 \xff"}, {}, "Malformed", "holds no text. Hone reads Markdown"),
        ({"a.md": b"caf\xe9 au lait"}, {}, "Malformed", '"a.md" is not valid UTF-8'),
        ({"a.jsonl": b'{"text": "A."}\n{"body": "B."}'}, {}, "Malformed", "line 2 has no text"),
        ({"a.jsonl": b'{"text": "A.", "date": "May"}'}, {}, "Malformed", '"May" is not a date'),
        ({"a.jsonl": b'{"text": "A.",}'}, {}, "Malformed", "line 1 is not valid JSON"),
        ({"a.md": b"---\r\ndate: 02/03/2019\r\n---\r\nA."}, {}, "Malformed", '"a.md": "02/03/2019" is not a date'),
        ({"a.md": b"A."}, {"date": "2026-02-30"}, "InvalidSpec", "there is no day"),
        ({"a.md": b"A.", "copy.json": json.dumps(rows()).encode()}, {}, "Unsafe", "holds the run's tasks"),
        ({"a.md": b"word " * 2000}, {}, "PastLimit", "limited to 5,000 documents and 16 MiB"),
    ],
)
def test_bad_documents_are_refused_before_anything_runs(tmp_path, monkeypatch, files, source, code, message):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 9000)
    with refused_as(code, message):
        forecast(tmp_path, files, **source)


QUESTION = "How long do I have to return a kettle that came dented?"
ANSWER = "You have thirty days from its delivery.\n"


@pytest.mark.parametrize(
    "asking",
    [
        f"## {QUESTION}\n",
        f"Customers ask: {QUESTION.lower()} Here is how.\n",
        "- Q: Any fee?\n",
        "How long do I have to return\na kettle that\n\ncame dented?\n",
        "> How long do I have to return\n> a kettle that came dented?\n",
    ],
)
def test_a_held_back_question_is_taken_out_of_a_document_and_its_answer_stays(asking):
    tasks = [task("t", input=QUESTION, expected=ANSWER), task("u", input="Any fee?")]
    page = {"source": "faq.md", "text": f"Returns\n{asking}{ANSWER}", "date": None}
    assert without_held_back([page], tasks) == [page | {"text": f"Returns\n{ANSWER}"}]


@pytest.mark.parametrize("separator", [",", ";", "\t", " | "])
@pytest.mark.parametrize("cells", [("talk to sales", "sales", "g1"), ("g1", "talk to sales", "sales")])
def test_a_short_held_back_task_is_taken_out_of_a_table_but_not_out_of_prose(cells, separator):
    prose = "If they ask for a quote, talk to sales, or write to us.\n"
    page = {"source": "copy.csv", "text": f"{separator.join(cells)}\n{prose}", "date": None}
    assert without_held_back([page], [task("t", input="talk to sales", expected="sales")]) == [page | {"text": prose}]


def test_a_document_is_not_named_by_a_held_back_question():
    page = {"source": QUESTION, "text": ANSWER, "date": None}
    assert without_held_back([page], [task("t", input=QUESTION)]) == [page | {"source": "document-1"}]
