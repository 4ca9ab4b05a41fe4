"""S3 sources against a real server, which checks each signature."""

import gzip

import pytest

from e2e import seaweedfs
from e2e.seaweedfs import BUCKET, PUBLIC, READER
from hone.engine.proof.verify import verify
from tests import runs
from tests.sources import gathered, lines, remote, said, secret, tasks

bench = runs.bench


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with seaweedfs.serving(tmp_path_factory.mktemp("seaweedfs")) as started:
        yield started


async def consent(bench, store, folder, keys=READER):
    await bench.put(secret(sourceUrl=f"s3://{folder}", AWS_ENDPOINT_URL=store.url, **keys))


async def test_keys_with_odd_characters_are_listed_and_read(bench, store):
    odd = [
        "a b.jsonl",
        "a+b.jsonl",
        "day=1/x&y.jsonl",
        "größe/日本.jsonl",
        "100%25.jsonl",
        "a?b#c.jsonl",
        "~'(<!>)*,;:@$.jsonl",
    ]
    for number, name in enumerate(odd):
        store.put(f"{BUCKET}/odd +ü/k=v/{name}", lines(runs.rows()[number :: len(odd)]))
    for name in ("odd +ü/k=v/_SUCCESS", "odd +ü/k=v/.tmp/part", "odd +ü/other", "odd +ü-two/k=v/theirs"):
        store.put(f"{BUCKET}/{name}", b"not tasks")
    await consent(bench, store, f"{BUCKET}/odd +ü")
    handle = await bench.finished(tasks=tasks(prefix="k=v/"))

    assert (await verify(await handle.proposal(), bench.records, bench.world.runs)).verified
    assert list(handle.run.manifest.remote_sources[0].files) == sorted(f"k=v/{name}" for name in odd)
    assert len(list(handle.run.tasks())) == 36


async def test_a_listing_of_several_pages_gives_every_file_once(bench, store):
    for number in range(1010):
        store.put(f"{BUCKET}/many/a+b {number:04}", b"%d" % number)
    await consent(bench, store, f"{BUCKET}/many")
    read = await gathered(bench, tasks=tasks(prefix=""))

    assert [each.data() for each in read.sources] == [b"%d" % number for number in range(1010)]


async def test_a_public_bucket_needs_no_key_and_its_documents_keep_their_names(bench, store):
    store.put(f"{PUBLIC}/docs/faq.jsonl.gz", gzip.compress(lines([{"source": "hours", "text": "From nine."}])))
    store.put(f"{PUBLIC}/docs/logo.png", b"\x89PNG\0")
    store.put(f"{PUBLIC}/docs/terms.md", b"No refunds.")
    await consent(bench, store, PUBLIC, {})
    read = await gathered(bench, documents=[remote(prefix="docs/") | {"name": "all"}])

    assert {each["source"]: each["text"] for each in read.documents} == {
        "hours": "From nine.",
        "docs/terms.md": "No refunds.",
    }


@pytest.mark.parametrize(
    ("keys", "where", "way_out"),
    [
        (READER | {"AWS_SECRET_ACCESS_KEY": "wrong-key-4711"}, {"path": "ready"}, "Check its AWS_SECRET_ACCESS_KEY"),
        (READER | {"AWS_SECRET_ACCESS_KEY": "wrong-key-4711"}, {"prefix": ""}, "Check its AWS_SECRET_ACCESS_KEY"),
        (READER | {"AWS_ACCESS_KEY_ID": "nobody-4711"}, {"path": "ready"}, "Check its AWS_ACCESS_KEY_ID"),
        ({}, {"path": "ready"}, "s3:GetObject"),
        (READER, {"path": "absent"}, "Check the path"),
        (READER, {"prefix": "absent/"}, "no file under the prefix"),
    ],
)
async def test_what_the_store_refuses_is_explained_without_a_credential(bench, store, keys, where, way_out):
    await consent(bench, store, BUCKET, keys)
    message = said(await bench.start(tasks=tasks(**where)))

    assert way_out in message and "4711" not in message and "127.0.0.1" not in message
