import pytest

from hone.api.errors import NotAvailable
from hone.api.tasks import Source
from hone.engine.sealing.inputs import Loaded
from hone.wire.canonical import file_digest


@pytest.mark.parametrize("spoil", [lambda path: path.write_text("input\nother\n"), lambda path: path.unlink()])
def test_an_upload_gives_rows_only_while_it_has_its_digest(tmp_path, spoil):
    path = tmp_path / "upload"
    path.write_text("input\nfirst\n")
    loaded = Loaded("tasks.csv", Source(artifact=file_digest(path)), path)
    assert [row.cells for row in loaded.rows(["input"])] == [{"input": "first"}]
    spoil(path)
    with pytest.raises(NotAvailable, match="missing or altered"):
        loaded.rows(["input"])
