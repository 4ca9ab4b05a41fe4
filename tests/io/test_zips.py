import io
import zipfile

import pytest

from hone.api.errors import BadInput
from hone.io import zips
from hone.wire import limits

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
    "is cut short": packed()[:-30],
    '"file" is damaged': packed()[10:],
    "not a finished one": packed(index=""),
    "is not a parcel": packed(index='{"kind": "Other"}'),
    "cannot be read": packed(index="[" * 100_000),
    "Upgrade Hone": packed(index=INDEX.replace("1", "2")),
    "is encrypted": packed(flags=1),
    "not packed by deflate": packed(method=zipfile.ZIP_STORED),
    "The limit is 1 MiB": packed(content=bytes(limits.MIB + 1)),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_zip_that_is_unsafe_or_of_another_kind_is_refused(reason):
    with pytest.raises(BadInput, match=reason), zips.opened(io.BytesIO(REFUSED[reason]), "a.zip", PARCEL):
        pass
