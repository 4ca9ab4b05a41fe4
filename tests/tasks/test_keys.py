import json

from hone.tasks.keys import Keys
from hone.wire.canonical import fingerprint

# NumPy drops the zeros at the end of a byte string.
KEYS = ["0" * 32, "ab" + "0" * 30, *map(fingerprint, range(6000))]


def test_keys_are_distinct_sorted_and_whole():
    keys = Keys(KEYS * 2)
    assert list(keys) == [key for batch in keys.batches() for key in batch] == sorted(KEYS)
    assert all(key in keys for key in KEYS[:50])
    assert not any(key in keys for key in ("f" * 32, "ab", None))
    assert KEYS[0] not in Keys()


def test_keys_are_stored_as_a_json_list():
    assert Keys(KEYS).to_json() == json.dumps(sorted(KEYS))
    assert list(Keys.from_json(json.dumps(KEYS))) == sorted(KEYS)
    assert Keys().to_json() == "[]"
