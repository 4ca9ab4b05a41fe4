import socket
from pathlib import Path

import pytest

from tests import exports
from tests.exports import RUN

DRAFT = Path(f"{RUN}-report.md")


@pytest.fixture
def report(tmp_path_factory, hone):
    exports.copy(tmp_path_factory, Path("my state"))
    return lambda *words, **options: hone("-n", exports.NAMESPACE, "report", RUN, *words, **options)


def test_it_writes_a_draft_with_nothing_planted_and_does_nothing_else(hone, report, monkeypatch):
    def state():
        return [hone.json("-n", exports.NAMESPACE, "get", kind) for kind in ("runs", "proposals", "configmaps")]

    before = state()
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It opened a connection."))
    said = report("--feedback", "zebra-public").prose
    assert "Likely: a skill" in said and "Nothing was submitted" in said
    draft = DRAFT.read_text()
    assert exports.is_clean(draft)
    for fact in ("**Likely owner:** a skill", "failing-skill, 3 times", "4 exit", "verifies", "a score of 0", "- [ ] "):
        assert fact in draft
    assert (state(), sorted(Path().iterdir())) == (before, [Path("my state"), DRAFT])
    assert "--force" in report(status=2).err


def test_private_feedback_is_refused_like_none_at_all(report):
    private, absent = (report("--feedback", each, status=2).err for each in ("zebra-private", "zebra-missing"))
    assert "refuses private evidence" in private and private.replace("zebra-private", "zebra-missing") == absent
    assert "no model to ask" in report("--ask-model", status=2).err
    assert list(Path().iterdir()) == [Path("my state")]
