"""An edit of YAML changes the one field, for any reader, and no other byte."""

import itertools
import random

import pytest
import yaml
from ruamel.yaml import YAML

from hone_adapters.formats import in_place, yaml_text
from hone_adapters.formats.edits import DROP, applied
from hone_adapters.formats.nodes import Unreadable

SCALARS = ["1.10", "007", "1e3", "0x1F", "no", "~", "12:30", "2026-01-31", "'it''s'", '"\\u00e9"', "é😀 b", "!!str 5"]
NEW = ["plain", "no", "007", "1e3", "a: b #c", "two\nlines", "it's, [x]", "", None, True, 1e-7, 3, ["x"], {"k": ["on"]}]


class Document:
    """Random YAML in many styles, with the span of each scalar in it."""

    def __init__(self, seed):
        self.random, self.text, self.spans, self.paths = random.Random(seed), "", {}, []
        self.newline, self.serial = self.random.choice(["\n", "\r\n"]), itertools.count()
        self.write(self.random.choice(["", "\ufeff", "---\n", "# top\n\n"]))
        self.block((), self.random.choice([0, 2]), self.random.random() < 0.7)
        if self.random.random() < 0.3:
            self.text = self.text.removesuffix(self.newline)

    def write(self, text):
        self.text += text.replace("\n", self.newline)

    def scalar(self, path, spelling):
        start = len(self.text)
        self.write(spelling)
        self.spans[path] = (start, len(self.text))

    def block(self, path, indent, mapping, compact=False):
        for n in range(self.random.randint(1, 3)):
            if n or not compact:
                self.write(self.random.choice(["", "", "\n", f"# own {next(self.serial)}.\n"]) + " " * indent)
            self.write(self.random.choice([f"k{n}:", f"'k{n}' :"]) if mapping else "-")
            self.value((*path, f"k{n}" if mapping else n), indent, mapping)

    def value(self, path, indent, in_mapping):
        self.paths.append(path)
        kind = self.random.choice(["scalar", "scalar", "empty", "text", "flow"] + ["map", "list"] * 2 * (len(path) < 3))
        comment = self.random.choice(["", "  # end", "\t# end" * in_mapping])
        if kind in ("map", "list") and not in_mapping and self.random.random() < 0.7:
            self.write(" ")
            self.block(path, indent + 2, kind == "map", compact=True)
        elif kind in ("map", "list"):
            self.write(self.random.choice(["", f" &a{next(self.serial)}"]) + comment + "\n")
            self.block(
                path, indent + self.random.choice([2, 4, 0 if in_mapping and kind == "list" else 1]), kind == "map"
            )
        elif kind == "text":
            self.write(" ")
            self.scalar(path, self.random.choice(["|", ">-", "|-"]) + f"\n{' ' * indent}  a: 1.10\n{' ' * indent}  # b")
            self.write("\n")
        else:
            self.write("" if kind == "empty" else " ")
            if kind != "empty":
                self.flow(path, indent) if kind == "flow" else self.scalar(path, self.random.choice(SCALARS))
            self.write(comment + "\n")

    def flow(self, path, indent):
        mapping, count = self.random.random() < 0.5, self.random.randint(0, 3)
        self.write("{" if mapping else "[")
        for n in range(count):
            self.write(self.random.choice([",", ", ", f", # own {next(self.serial)}.\n{' ' * indent}  "]) * bool(n))
            self.write(f"k{n}: " * mapping)
            self.paths.append(member := (*path, f"k{n}" if mapping else n))
            self.scalar(member, self.random.choice(SCALARS))
        self.write(self.random.choice(["", " ", "," * bool(count)]) + ("}" if mapping else "]"))


def loaded(text):
    return yaml.load(text, yaml.CSafeLoader)


def at(value, path):
    return at(value[path[0]], path[1:]) if path else value


@pytest.mark.parametrize("seed", range(40))
def test_an_edit_changes_nothing_else(seed):
    document = Document(seed)
    text, before = document.text, loaded(document.text)
    for path in document.random.sample(document.paths, min(4, len(document.paths))):
        value = document.random.choice(NEW)
        after = in_place.put("a.yaml", text, path, value)
        # Hone reads some spellings as text that version 1.1 does not, and leaves a value that is already there.
        assert after == text or loaded(after) == applied(before, {path: value})
        if path in document.spans:
            start, end = document.spans[path]
            assert after.startswith(text[:start])
            assert after.endswith(text[end:])

        after = in_place.drop("a.yaml", text, path)
        assert loaded(after) == applied(before, {path: DROP})
        assert isinstance(at(before, path), list | dict) or after.count("# own") == text.count("# own")

        parent = at(before, path[:-1])
        new = (*path[:-1], len(parent) if isinstance(parent, list) else "new")
        after = in_place.put("a.yaml", text, new, value)
        assert loaded(after) == applied(before, {new: value})
        # A block of text at the very end needs |- to stay as it was.
        if text.endswith("\n") or not text.endswith("# b"):
            assert any(after[:n] + after[n + len(after) - len(text) :] == text for n in range(len(text) + 1))
        assert "\r" not in text or "\n" not in after.replace("\r\n", "")


@pytest.mark.parametrize(
    ("text", "path", "value", "after"),
    [
        ("# c\nv: 1.10 # d\nid: 007\nx: a\n", ["x"], "b", "# c\nv: 1.10 # d\nid: 007\nx: b\n"),
        ("a: 'x'\n", ["a"], "y z", "a: 'y z'\n"),
        ("a: | # c\n  x\n\nb: 1\n", ["a"], "z", "a: z # c\n\nb: 1\n"),
        ("a: |+\n  x\n\n", ["b"], 1, "a: |+\n  x\n\nb: 1\n"),
        ("a: |\n  x", ["b"], 1, "a: |-\n  x\nb: 1"),
        ("a:\n    - x", ["a", 1], {"b": 1, "c": 2}, "a:\n    - x\n    - b: 1\n      c: 2"),
        ("a: # c\n- x\nb: 1\n", ["a", 0], DROP, "a: [] # c\nb: 1\n"),
        ("? a\n: 1\nb: 2\n", ["a"], DROP, "b: 2\n"),
        ("a: 1\nb: 2\na: 3\n", ["a"], DROP, "b: 2\n"),
        ("# c", ["a", "b"], 1, "# c\na:\n  b: 1\n"),
        ("[]\n", [0], {"a": 1}, "- a: 1\n"),
        ("---\n", ["a"], 1, "---\na: 1\n"),
        ('{"a": "x"}', ["b"], "z", '{"a": "x", "b": "z"}'),
        ("a: &s {v: 1.10, x: 1}\nb: *s\n", ["a", "x"], 2, "a: &s {v: 1.10, x: 2}\nb: {v: 1.10, x: 1}\n"),
        ("a: &s\n  v: 007\n  x: p q\nb: *s\n", ["b", "x"], 2, "a: &s\n  v: 007\n  x: p q\nb: {v: 007, x: 2}\n"),
        ("a: &s ['1', p q]\nb: *s\n", ["a"], DROP, 'b: ["1", "p q"]\n'),
        ("a: &s [1]\nb: *s\nc: 1\n", ["c"], 2, "a: &s [1]\nb: *s\nc: 2\n"),
        ("a: &s {x: 1}\nb:\n  <<: *s\n", ["b", "x"], 2, "a: &s {x: 1}\nb:\n  <<: *s\n  x: 2\n"),
        ("a: &s {x: [1]}\nb: {<<: [*s]}\n", ["b", "x", 1], 2, "a: &s {x: [1]}\nb: {<<: [{x: [1, 2]}]}\n"),
        ("a: &s {x: 1}\nb: {<<: *s, x: 2}\n", ["b", "x"], DROP, "a: &s {x: 1}\nb: {<<: {}}\n"),
    ],
)
def test_an_edit_is_written_as_a_person_would(text, path, value, after):
    assert in_place.put("a.yaml", text, path, value) == after


def test_an_edit_that_would_change_another_value_is_refused():
    # Without b, the comment would be a line of a's text.
    with pytest.raises(Unreadable, match="line 3: Its YAML cannot be changed"):
        in_place.drop("a.yaml", "a: |\n  x\nb: 1\n  # c\n", ["b"])


@pytest.mark.parametrize(
    "value", [*NEW, "0o7", "089", "1_000", "y", "=", "<<", "2026-01-31", "\x85", "...", "a...", 1e22]
)
def test_a_written_value_is_the_same_to_both_versions_of_yaml(value):
    for text in (yaml_text.write({"a": value}), f"a: {yaml_text.one_line(value)}"):
        assert loaded(text) == YAML(typ="safe").load(text) == {"a": value}
