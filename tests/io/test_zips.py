import io
import zipfile

import pytest

from hone.io import zips
from hone.wire import limits
from tests.reasons import refused_as

PARCEL = zips.Format("parcel", "index.json", "Parcel", "hone pack", lambda name: limits.MIB)
INDEX = '{"kind": "Parcel", "format": 1}'


def packed(index=INDEX, content=b"Text.", method=zipfile.ZIP_DEFLATED, flags=0):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        archive.writestr("file", content)
        archive.getinfo("file").flag_bits |= flags
        archive.writestr("index.json" if index else "other", index)
    return out.getvalue()


def test_a_sound_zip_gives_its_index_and_files():
    with zips.opened(io.BytesIO(packed()), "a.zip", PARCEL) as (archive, index):
        assert (index["kind"], archive.read("file")) == ("Parcel", b"Text.")


REFUSED = {
    ("Corrupt", "cut short"): packed()[:-30],
    ("Malformed", '"file" is damaged'): packed()[10:],
    ("Malformed", "finished"): packed(index=""),
    ("Malformed", "not a parcel"): packed(index='{"kind": "Other"}'),
    ("Corrupt", "index.json"): packed(index="[" * 100_000),
    ("LaterFormat", "format 2"): packed(index=INDEX.replace("1", "2")),
    ("Malformed", "encrypted"): packed(flags=1),
    ("Malformed", "deflate"): packed(method=zipfile.ZIP_STORED),
    ("Malformed", "1 MiB"): packed(content=bytes(limits.MIB + 1)),
}


@pytest.mark.parametrize(("code", "cause"), REFUSED)
def test_a_zip_that_is_unsafe_or_of_another_kind_is_refused(code, cause):
    with refused_as(code, cause), zips.opened(io.BytesIO(REFUSED[code, cause]), "a.zip", PARCEL):
        pass
