import tempfile


def test_the_demo_goes_the_whole_way_and_its_commands_still_work(hone, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    ran = hone.bare("demo")
    titles = [line[3:].partition(":")[0] for line in ran.out.splitlines() if line.startswith("== ")]
    assert titles == ["The plan", "The Proposal", "Verify", "Approve", "Revert"]
    assert "again, byte for byte" in ran.out
    assert "+++ b/examples.jsonl" in hone.paste(ran.command("--diff")).out
    assert hone.paste(ran.command("activations")).out.count("applied") == 2
