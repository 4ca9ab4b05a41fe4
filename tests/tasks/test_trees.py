import io
import json
import random
import zipfile

import pytest

from hone.api.errors import BadInput, Corrupt, Malformed, PastLimit
from hone.tasks.trees import Entry, Packer, Trees
from hone.tasks.workspaces import folder_of
from hone.wire import limits


def packed(fill):
    file = io.BytesIO()
    with Packer(file) as packer:
        fill(packer)
    return file


def forged(build):
    """An archive with one folder, whose listing is written as given."""
    return packed(lambda p: p._names.update(app=build(lambda value: p.content(json.dumps(value).encode()))))


@pytest.mark.parametrize("seed", range(10))
def test_folders_come_back_as_they_were_packed(seed):
    rng, folders = random.Random(seed), {}

    def fill(packer):
        for name in "abc":
            paths = {
                "/".join([*rng.choices(["d", "é e"], k=rng.randrange(4)), f"f{rng.randrange(5)}"]) for _ in range(20)
            }
            kinds = ["file", "executable"]
            folders[name] = {path: Entry(rng.choice(kinds), packer.content(rng.randbytes(2))) for path in sorted(paths)}
            packer.add(name, folders[name])

    trees = Trees.checked(packed(fill), "t.zip")
    assert {name: dict(trees.walk(trees.named(name))) for name in folders} == folders


def test_a_folder_like_the_last_adds_only_what_differs():
    def versions(number):
        def fill(packer):
            entries = {f"{n % 30}/{n}": Entry("file", packer.content(bytes(n))) for n in range(900)}
            for each in range(number):
                packer.add(str(each), entries | {"0/0": Entry("file", packer.content(b"v%d" % each))})

        return len(zipfile.ZipFile(packed(fill)).namelist())

    assert versions(11) - versions(1) == 10 * 3


def doubled(put, times):
    digest = put({"f": ["file", put("x")]})
    for _ in range(times):
        digest = put({"a": ["folder", digest], "b": ["folder", digest]})
    return digest


@pytest.mark.parametrize(
    ("build", "error", "said"),
    [
        (lambda put: put({"..": ["file", put("x")]}), Malformed, "has an empty"),
        (lambda put: put({"a/b": ["file", put("x")]}), Malformed, "holds a slash"),
        (lambda put: put({"a": ["file", "0" * 64]}), Corrupt, "damaged"),
        (lambda put: put({"a": ["device", put("x")]}), Corrupt, "damaged"),
        (lambda put: put({"a": ["link", put("x" * 999)]}), Corrupt, "damaged"),
        (lambda put: put({}), Malformed, "no files"),
        (lambda put: doubled(put, 30), PastLimit, "50,000"),
        (lambda put: doubled(put, 2000), Malformed, "nested"),
    ],
)
def test_an_archive_that_could_not_be_written_safely_is_refused(build, error, said):
    with pytest.raises(error, match=said):
        Trees.checked(forged(build), "t.zip")


def test_damage_anywhere_is_refused_or_harmless():
    data = packed(lambda p: p.add("app", {"d/f": Entry("file", p.content(b"content"))})).getvalue()
    whole = Trees.checked(io.BytesIO(data), "t.zip")
    for at in range(len(data)):
        try:
            trees = Trees.checked(io.BytesIO(data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :]), "t.zip")
        except BadInput:
            continue
        assert list(trees.walk(trees.named("app"))) == list(whole.walk(whole.named("app")))


def test_a_misspelt_name_is_answered_with_the_nearest():
    trees = Trees.checked(packed(lambda p: p.add("shop", {"f": Entry("file", p.content(b""))})), "t.zip")
    with pytest.raises(ValueError, match='Did you mean "shop"'):
        trees.named("shpo")


@pytest.mark.parametrize(
    ("folder", "cell"), [("Cafe\u0301", "Caf\u00e9"), ("Caf\u00e9", " Cafe\u0301"), ("2024", 2024)]
)
def test_a_name_is_found_however_a_disk_or_a_workbook_spells_it(folder, cell):
    trees = Trees.checked(packed(lambda p: p.add(folder, {"f": Entry("file", p.content(b""))})), "t.zip")
    assert folder_of("workspace", cell, trees.named).startswith("sha256:")


def test_an_archive_with_too_many_members_is_refused_before_they_are_listed(monkeypatch):
    with Packer(file := io.BytesIO()) as packer:
        packer.add("tree", {name: Entry("file", packer.content(name.encode())) for name in "abc"})
    monkeypatch.setattr(limits, "TREES_ENTRIES", 5)
    Trees.checked(file, "trees.zip")
    monkeypatch.setattr(limits, "TREES_ENTRIES", 4)
    with pytest.raises(PastLimit, match="different files and folders"):
        Trees.checked(file, "trees.zip")
