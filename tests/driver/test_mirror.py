from hone.driver import mirror


def test_what_is_past_the_limits_is_linked_and_still_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "_ENTRIES", 8)
    monkeypatch.setattr(mirror, "_BYTES", 10)
    files = {"a.db": "12345", "big": "x" * 11, "data/b.db": "1", ".venv/c": "", **{f"many/{n}": "" for n in range(9)}}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "scratch").mkdir()
    mirror.mirror(tmp_path, copy := tmp_path / "scratch" / "copy")
    assert {name: (copy / name).read_text() for name in files} == files
    assert {name for name in files if (copy / name).resolve().is_relative_to(copy)} == {"a.db", "data/b.db"}
