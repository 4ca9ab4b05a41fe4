import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.io.spill import SortedSet, encoded
from hone.measure import phrases
from hone.measure.phrases import END, Phrases
from hone.tasks.similarity import is_typo

WORD = st.text("abé", min_size=1, max_size=5) | st.sampled_from(["7", "\0", "a" * 41, "a" * 42])


def index(known):
    return Phrases(SortedSet(sorted(encoded(" ".join(each)) + END for each in known)))


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.lists(st.lists(WORD, min_size=1, max_size=3), min_size=5), st.lists(WORD, min_size=1, max_size=8))
def test_words_too_many_to_index_give_the_same_phrases_and_typos(known, text):
    found = sorted(index(known).within(text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases, "_INDEXED", 0)
        assert sorted(index(known).within(text)) == found
    alone = {each[0] for each in known if len(each) == 1}
    close = {(one, at, at + 1) for one in alone for at, word in enumerate(text) if one == word or is_typo(one, word)}
    assert close <= set(found)


@pytest.mark.parametrize("indexed", [0, 100])
@pytest.mark.parametrize("typed", ["parcl", "parcell", "pxrcel", "aprcel", "parcle", "arcel", "parce", "pärcel"])
def test_each_kind_of_slip_is_found(monkeypatch, indexed, typed):
    monkeypatch.setattr(phrases, "_INDEXED", indexed)
    assert list(index([["my", "parcel"], ["my", "order"]]).within(["my", typed])) == [("my parcel", 0, 2)]
