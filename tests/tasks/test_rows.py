import csv
import io
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.errors import BadInput
from tests.measure.runs import arranged, read
from tests.reasons import refused_as

ROOT = Path(__file__).parents[2]
BANKING77 = ROOT.parent / "shared/data/banking77"
TASKS = [("Café, closed?", "sales"), ('It says "no"', "billing")]
ROWS = [{"text": text, "category": category} for text, category in TASKS]
CSV = 'text,category\n"Café, closed?",sales\n"It says ""no""",billing\n'
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CLEAN = {
    "t.csv": CSV,
    "t.tsv": 'text\tcategory\nCafé, closed?\tsales\nIt says "no"\tbilling\n',
    "t.jsonl": JSONL,
    "t.json": json.dumps(ROWS, indent=2, ensure_ascii=False),
    "t.yaml": yaml.safe_dump(ROWS, allow_unicode=True),
}
SAVED = {
    "as it is": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last line break": lambda text: text.rstrip().encode(),
    "Text for text": lambda text: text.replace("text", "Text").replace("category", "CATEGORY").encode(),
}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def pairs(data, name="t.csv"):
    return [(draft.input, draft.expected) for draft in read(data, name, input="text", expected="category")]


def written(rows, name):
    if name == "t.yaml":
        return yaml.safe_dump(rows)
    if name.startswith("t.json"):
        return json.dumps(rows) if name == "t.json" else "\n".join(map(json.dumps, rows))
    writer = csv.DictWriter(text := io.StringIO(), rows[0], delimiter="," if name == "t.csv" else "\t")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_tasks_however_it_was_saved_or_named(name, way):
    data = SAVED[way](CLEAN[name])
    assert pairs(data, name) == pairs(data, "upload") == TASKS


@pytest.mark.parametrize(
    "text",
    [
        'text;category\nCafé, closed?;sales\n"It says ""no""";billing\n',
        'sep=;\ntext;category\nCafé, closed?;sales\n"It says ""no""";billing\n',
        "Tickets, March\n\n" + CSV,
        "Text\n" + CSV,
        "Tickets;;\n;;\n" + 'text;category;\nCafé, closed?;sales;\n;;\nIt says "no";billing;\n',
        CSV + ",\n , \n",
        'text, category\n"Café, closed?", sales\n"It says ""no""", billing\n',
        ',text,category\n0,"Café, closed?",sales\n1,"It says ""no""",billing\n',
        '\ufefftext,category\n"Café, closed?",sales\n\ufefftext,category\n"It says ""no""",billing\n',
    ],
    ids=["semicolons", "sep", "title", "title like a column", "padded", "blank rows", "spaces", "index", "joined"],
)
def test_a_table_from_a_spreadsheet_gives_the_same_tasks(text):
    assert pairs(text) == TASKS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps({"version": 1, "tasks": ROWS})),
        ("t.json", JSONL),
        ("t.jsonl", CLEAN["t.json"]),
        ("t.jsonl", JSONL.replace("{", "\ufeff{")),
        ("t.yaml", yaml.safe_dump({"tasks": ROWS})),
        ("t.yaml", yaml.safe_dump_all(ROWS) + "---\n"),
    ],
)
def test_rows_may_be_wrapped_or_follow_one_another(name, text):
    assert pairs(text, name) == TASKS


@pytest.mark.parametrize("value", ["007", "NA", "no", "1e3", "1.50", "12:30", "2024-01-02", "TRUE", "="])
def test_expected_values_are_kept_as_typed(value):
    assert (
        pairs(f"text,category\nq,{value}\n") == pairs(f"- text: q\n  category: {value}\n", "t.yaml") == [("q", value)]
    )


def test_inside_a_yaml_list_only_what_json_spells_alike_is_not_text():
    (task,) = pairs("- text: q\n  category: [007, no, 12:30, 7, 1.5, true, null, {on: off}]\n", "t.yaml")
    assert task[1] == ["007", "no", "12:30", 7, 1.5, True, None, {"on": "off"}]


def test_yaml_rows_may_share_and_override_cells():
    text = "- &a {text: q, category: x}\n- &b {<<: *a, text: r}\n- *b\n"
    assert pairs(text, "t.yaml") == [("q", "x"), ("r", "x"), ("r", "x")]


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("text", ["{{x}}", "{#", "$(id)", "$input", "a\n\ntext,category\nb", "a\u2028b\x0cc", " a "])
def test_an_input_is_text_whatever_it_looks_like(name, text):
    assert pairs(written([{"text": text, "category": "x"}], name), name) == [(text, "x")]


@seeded
@given(
    st.sampled_from(list(CLEAN)),
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")).filter(str.strip), min_size=1),
)
def test_any_text_comes_back_as_it_was_written(name, texts):
    rows = [{"text": text, "category": f"{text}."} for text in texts]
    assert pairs(written(rows, name), name) == [(text, f"{text}.") for text in texts]


@settings(seeded, max_examples=400)
@given(
    st.sampled_from([*CLEAN, "upload"]),
    st.sampled_from(list(CLEAN.values())),
    st.integers(0, 60),
    st.lists(
        st.sampled_from([*"\"',;\t\n[]{}:-&*!?|>#\\\0", "\\ud800", "!!int ", "!!bool ", "<<: ", "NaN", "&a ", "*a"])
    ),
)
def test_a_damaged_file_is_read_or_refused_by_name(name, text, position, damage):
    try:
        assert pairs(text[:position] + "".join(damage) + text[position:], name)
    except BadInput as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("name", "data", "code", "message"),
    [
        (
            "t.csv",
            "txet,category\nq,x\n",
            "BadTask",
            'no column "text". Found: "txet", "category". Did you mean "txet"?',
        ),
        (
            "t.csv",
            "Title\ntext;catgory\nq;x\n",
            "BadTask",
            'no column "category". Found: "text", "catgory". Did you mean',
        ),
        ("t.jsonl", JSONL + '{"txt": "q"}', "BadTask", 't.jsonl line 3 has no column "text". Found: "txt".'),
        ("t.csv", "text,category,spilt\nq,x,test\n", "BadTask", 'a column "spilt" but none named "split"'),
        ("t.csv", "text,category,Tag\nq,x,safety\n", "BadTask", 'a column "Tag" but none named "tags"'),
        ("t.csv", "text,Text,category\nq,r,x\n", "Malformed", 'two columns named "text"'),
        ("t.csv", 'text,category\n"a\nb",x\nq,r,x\n', "Malformed", "line 4 has 3 cells, but the header has 2"),
        ("t.csv", 'text,category\nq,x\n"r,x\ns,x\n', "Malformed", "line 3: a quote is unbalanced"),
        ("t.csv", "text,category\nq,x\nr,\n", "BadTask", "line 3: its expected value is empty"),
        ("t.csv", "text,category\n ,x\n", "BadTask", "line 2: its input value is empty"),
        ("t.csv", "text,category,split\nq,x,exam\n", "BadTask", 'line 2: "exam" is not a split'),
        ("t.csv", 'text,category,id\nq,x,"a\nb"\n', "BadTask", "line 2: its id must be one printable line"),
        ("t.csv", CSV.encode("cp1252"), "Malformed", "line 2 is not valid UTF-8. Save the file as UTF-8."),
        ("t.csv", b"\xef\xbb\xbftext,category\n\xe9,x", "Malformed", "line 2 is not valid UTF-8"),
        ("t.csv", b"PK\x03\x04", "Malformed", "is a zip, but no xlsx workbook"),
        ("t.xls", b"\xd0\xcf\x11\xe0", "Malformed", "a spreadsheet or an archive"),
        ("t.csv", "", "BadTask", "is empty"),
        ("t.csv", "text,category\n", "BadTask", "has no tasks"),
        ("t.csv", f"text,category\n{'q' * (2**20 + 1)},x\n", "BadTask", "line 2: its input has 1,048,577 bytes"),
        (
            "t.jsonl",
            JSONL + '{"text": "\\ud83d", "category": "x"}',
            "BadTask",
            "line 3: its input holds a lone surrogate",
        ),
        ("t.jsonl", '{"text": ["\\ud83d"], "category": "x"}', "BadTask", "line 1: its input holds a lone surrogate"),
        ("t.jsonl", '{"text": "q", "category": NaN}', "BadTask", "line 1: its expected is not plain JSON"),
        ("t.jsonl", JSONL + '{"text": "q", "text": "r"}', "Malformed", 'line 3: the key "text" appears twice'),
        ("t.jsonl", JSONL + '{"text": "q",}', "Malformed", "line 3 is not valid JSON"),
        ("t.jsonl", f'{{"text": {"[" * 200}{"]" * 200}, "category": "x"}}', "BadTask", "nested more than 100 deep"),
        ("t.json", "[" * 100_000, "Malformed", "nested too deeply"),
        ("t.json", '[{"text": "q", "category": "x"}, "r"]', "BadTask", "row 2 is not a mapping"),
        (
            "t.yaml",
            "- text: q\n  category: x\n  text: r\n",
            "Malformed",
            'line 3 is not valid YAML: the key "text" appears twice',
        ),
        ("t.yaml", "- text: {{x}}\n  category: x\n", "Malformed", "put a value that starts with { in quotes"),
        ("t.yaml", "- text: q\n\tcategory: x\n", "Malformed", "Use plain spaces"),
        ("t.yaml", "- text: é\n  category: \x1b\n", "Malformed", "line 2 is not valid YAML"),
        ("t.yaml", '- text: "\\ud83d"\n  category: x\n', "Malformed", "line 1"),
        ("t.yaml", "[" * 100_000, "Malformed", "nest"),
        ("t.yaml", "- &a {text: *a}", "Malformed", "an alias in it holds itself"),
        (
            "t.yaml",
            "- text: [&a0 x" + "".join(f", &a{n + 1} [*a{n}, *a{n}]" for n in range(40)) + "]",
            "PastLimit",
            "too large",
        ),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(name, data, code, message):
    with refused_as(code) as refusal:
        pairs(data, name)
    assert message in str(refusal.value)


def test_a_named_column_that_is_absent_is_refused():
    with refused_as("BadTask", r'no column "thread".*tasks\.columns\.group'):
        read("input,expected\nq,x\n", group="thread")


def test_other_columns_are_ignored():
    assert len(read("input,expected,task,stage,notes,source,tags,tag\nq,x,1,2,3,4,5,6\n")) == 1


def test_the_scorers_objection_names_the_line():
    with refused_as("BadTask", "line 3: could not convert"):
        read("input,expected\nq,1\nr,one\n", check=float)


def test_a_scorer_that_needs_no_expected_value_needs_no_such_column():
    assert read("input\nq\n", check=None)[0].expected is None


@pytest.mark.parametrize(
    "cell", ["safety vip", "Safety; VIP", "['safety', 'vip']", "vip, \uff53afety.", ["safety", "vip"]]
)
def test_tags_are_words_however_they_are_typed(cell):
    assert read(json.dumps({"input": "q", "expected": "x", "tags": cell}), "t.json")[0].tags == {"safety", "vip"}


def test_the_examples_tasks_hold_back_over_300_in_groups():
    drafts = read((ROOT / "examples/router/tasks.csv").read_bytes(), input="text", expected="category")
    _, counts = arranged(drafts)
    assert all(draft.group for draft in drafts)
    assert counts.holdout >= 300


@pytest.mark.skipif(not BANKING77.is_dir(), reason="the banking77 data set is not beside the repository")
@pytest.mark.parametrize(("name", "rows"), [("train.csv", 10_003), ("test.csv", 3_080)])
def test_banking77_is_read_whole(name, rows):
    found = pairs((BANKING77 / name).read_bytes())
    assert (len(found), len({category for _, category in found})) == (rows, 77)
