import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.app.files import traces
from hone.observe import compression
from hone.observe.observation import observe
from hone.observe.unpack import members
from hone.wire import limits
from tests.observe.rows import figures, formats, jsonl, look
from tests.observe.test_reading import WHOLE, tar
from tests.reasons import refused_as

CODECS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstandard.compress}
each_codec = pytest.mark.parametrize("compress", CODECS.values(), ids=CODECS)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=20)


def unpacked(data, **options):
    damage = {}
    return [each.stream.read() for each in members("file", io.BytesIO(data), damage.setdefault, **options)], damage


def in_folder(*paths):
    return observe(traces.opened(traces.files(paths)), formats())


def uploaded(folder):
    traces.pack(folder, archive := folder.with_suffix(".tgz"))
    return look(archive.read_bytes())


def zipped(name):
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo(name), WHOLE, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces/good.jsonl").write_bytes(WHOLE)
    return tmp_path / "traces"


@each_codec
@seeded
@given(st.integers(0, len(WHOLE)))
def test_joined_streams_are_one_file(compress, cut):
    assert unpacked(compress(WHOLE[:cut]) + compress(WHOLE[cut:])) == ([WHOLE], {})


@each_codec
@seeded
@given(st.data())
def test_a_cut_stream_is_reported(compress, data):
    whole = compress(WHOLE)
    (content,), damage = unpacked(whole[: data.draw(st.integers(10, len(whole) - 1))])
    assert WHOLE.startswith(content)
    assert "cut off" in damage["file"]


def test_zstd_may_start_with_a_frame_to_skip():
    assert unpacked(b"\x50\x2a\x4d\x18\x02\0\0\0hi" + zstandard.compress(WHOLE)) == ([WHOLE], {})


@each_codec
def test_an_upload_is_read_as_its_folder_is(compress, folder):
    (folder / "good.jsonl").write_bytes(compress(tar(compress(WHOLE))))
    assert figures(uploaded(folder)) == figures(in_folder(folder)) == figures(look(WHOLE))


@each_codec
def test_a_bomb_is_stopped_before_much_of_it_is_in_memory(compress, monkeypatch):
    bomb, sizes = compress(bytes(24 * limits.MIB)), []
    unpacked(bomb, meter=lambda chunk: sizes.append(len(chunk)) or chunk)
    assert max(sizes) <= 9 * limits.MIB
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    with refused_as("PastLimit"):
        unpacked(bomb)


@pytest.mark.parametrize("codec", ["xz", "zstd"])
def test_a_stream_may_not_ask_for_any_amount_of_memory(codec, monkeypatch):
    monkeypatch.setattr(compression, "_WINDOW_BYTES", 64 * limits.KIB)
    (content,), damage = unpacked(CODECS[codec](WHOLE * 100))
    assert (content, "memory" in damage["file"].lower()) == (b"", True)


def layered(data, times):
    return layered(zstandard.compress(data), times - 1) if times else data


SUSPECTS = {
    "old.zip": zipped("a.jsonl"),
    "old.lz4": b"\x04\x22\x4d\x18 and more",
    "deep": layered(WHOLE, 6),
    "garbled.jsonl": bytes(range(256)),
    "a.jsonl.br": bytes(range(256)),
    "export": b"\n\x85\x01\x12\x19gen_ai.usage.input_tokens\x12\x02\x18\x07",
    "jaeger.json": b'{"data": [{"spans": [{"spanID": "a"}]}]}',
    "console": b'{\n  "context": {\n    "span_id": "0x1"\n  }\n}\n',
    "agent.log": b'INFO {"usage": {"prompt_tokens": 5}}\n',
    "late.jsonl": jsonl([{"note": "x" * 300}] * 990 + [{"usage": {"input_tokens": 5}}]),
    "later.jsonl": jsonl([{"note": "x" * 300}] * 1100) + WHOLE,
}
BYSTANDERS = {
    "report.docx": zipped("[Content_Types].xml"),
    "notes.md": b'Usage looks like {"input_tokens": 5}.',
    "result.json": b'[{"text": "{\\"input_tokens\\": 5}"}]',
    "photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "._good.jsonl": b"\0\x05\x16\x07\0\x02\0\0Mac OS X",
}


@pytest.mark.parametrize("read", [in_folder, uploaded])
@pytest.mark.parametrize("name", SUSPECTS | BYSTANDERS)
def test_a_skipped_file_degrades_the_report_if_it_could_hold_calls(name, read, folder):
    (folder / name).write_bytes((SUSPECTS | BYSTANDERS)[name])
    report = read(folder)
    assert (report.model_calls, [Path(each).name for each in report.skipped]) == (8, [name])
    assert (report.coverage == "degraded") == (name in report.lower_bounds.get("modelCalls", "")) == (name in SUSPECTS)


@pytest.mark.parametrize("read", [in_folder, uploaded])
@pytest.mark.parametrize(("target", "coverage"), [("..", "degraded"), ("../gone", "degraded"), (".", "complete")])
def test_a_link_that_is_not_followed_is_reported(read, target, coverage, folder):
    (folder / "link").symlink_to(target)
    report = read(folder)
    assert (report.model_calls, report.coverage) == (8, coverage)


def test_a_folder_that_cannot_be_listed_gets_a_receipt(folder, monkeypatch):
    (folder / "closed").mkdir()
    listed = traces.os.scandir

    def scandir(path):
        if Path(path).name == "closed":
            raise PermissionError(13, "Permission denied", path)
        return listed(path)

    monkeypatch.setattr(traces.os, "scandir", scandir)
    report = in_folder(folder)
    assert (report.coverage, [Path(each.file).name for each in report.corruption]) == ("degraded", ["closed"])
