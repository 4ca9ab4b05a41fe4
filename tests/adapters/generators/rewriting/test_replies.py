import pytest

from hone_adapters.generators.gepa.whole_text import read_rewrite
from hone_adapters.generators.rewriting.edits import applied, read_edits


@pytest.mark.parametrize(
    ("text", "reply", "edited"),
    [
        ("a\nb\nc\n", "Here:\n1. **DELETE 1**\n- replace line 3: C\nDELETE 3", "b\nC\n"),
        ("a\n", "**ADD:** b\nADD: b", "a\nb\n"),
        ("a", "ADD: b", "a\nb"),
        ("", "ADD: b", "b\n"),
        ("a\r\n  b\r\n", "REPLACE 2: B\r\nADD: c\r\n", "a\r\n  B\r\nc\r\n"),
        ("a\nQuestion:\n{question}\nAnswer:", "ADD: b", "a\nb\nQuestion:\n{question}\nAnswer:"),
    ],
)
def test_edits_change_their_lines_and_nothing_else(text, reply, edited):
    assert applied(read_edits(reply, text, 9), text) == edited


@pytest.mark.parametrize(
    "reply", ["DELETE 0", "DELETE 2", "DELETE 9", "DELETE", "REPLACE 1:", "ADD: a", "Add more detail", "Delete 1 word"]
)
def test_what_is_not_a_whole_edit_is_ignored(reply):
    assert read_edits(reply, "a\n\nb", 9) == []


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Between <new> and </new>:\n<new>\nb\n```\nc\n```\n</new> Done.", "b\n```\nc\n```\n"),
        ("Sure.\n```text\nb\n```", "b\n"),
        ("Between <new> and </new>.", None),
        ("<new>half a", None),
        ("```\nhalf a", None),
        ("```\nb\n```\nor\n```\nc\n```", None),
        ("<new> </new>", None),
        ("<new> a </new>", None),
    ],
)
def test_a_rewrite_is_one_whole_marked_text(reply, text):
    assert read_rewrite(reply, "a\n") == text
