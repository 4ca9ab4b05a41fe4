import gc

import pytest

from hone.engine.runtime.memory import CompressedLines, gc_paused


@pytest.mark.parametrize("lines", [[], [""], ["é\r\u2028", "", "x" * 3_000_000, *map(str, range(300_000))]], ids=len)
def test_packed_lines_come_back_as_they_were_every_time(lines):
    packed = CompressedLines(iter(lines))
    assert (list(packed), list(packed), packed.size) == (lines, lines, len("".join(lines).encode()))


def test_garbage_is_collected_again_if_one_thread_ends_just_as_another_begins(monkeypatch):
    first, enabled = gc_paused(), gc.isenabled
    first.__enter__()

    def overtaken():
        seen = enabled()
        first.__exit__(None, None, None)
        return seen

    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", overtaken)
        with gc_paused():
            pass
    assert gc.isenabled()


def test_garbage_is_collected_again_after_work_that_overlaps_or_fails():
    first, second = gc_paused(), gc_paused()
    first.__enter__()
    second.__enter__()
    assert not gc.isenabled()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    with pytest.raises(KeyError), gc_paused():
        raise KeyError
    assert gc.isenabled()
