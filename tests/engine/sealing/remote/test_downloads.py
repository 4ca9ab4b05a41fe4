import asyncio
import contextlib
import gzip
import io
import json
import tarfile
import tempfile
import zlib
from functools import partial
from pathlib import Path

import pytest
from aiohttp import web

from hone.api import names
from hone.api.errors import BadInput
from hone.engine.proof.verify import verify
from hone.engine.sealing import inputs
from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending
from hone.engine.sealing.remote import downloads, server
from hone.engine.service import queries
from hone.local.records import folded
from hone.wire import limits
from hone.wire.canonical import digest
from tests import runs, sources
from tests.engine.execution.test_task_files import HISTORY, trees
from tests.engine.sealing.test_trace_findings import DECLINED, session
from tests.runs import BY_HAND, config_map
from tests.sources import TOKEN, gathered, lines, remote, said, tasks

PATH = "/team/tasks.jsonl"
TASKS = tasks(path="tasks.jsonl")

bench, files = runs.bench, sources.files


@pytest.fixture(autouse=True)
async def consent(bench, files):
    await bench.put(config_map())
    await bench.put(files.secret())


async def as_s3(bench, files, **keys):
    await bench.put(
        files.secret(sourceUrl="s3://team/ours", token=None, AWS_ENDPOINT_URL=str(files.make_url("")), **keys)
    )


def listing(sizes, more=""):
    entries = "".join(f"<Contents><Key>{key}</Key><Size>{size}</Size></Contents>" for key, size in sizes.items())
    return f"<ListBucketResult>{entries}{more}</ListBucketResult>".encode()


def streaming(data, then, **headers):
    async def answer(request):
        await (response := web.StreamResponse(headers=headers)).prepare(request)
        await response.write(data)
        if then == "cut":
            request.transport.close()
        await asyncio.Event().wait()

    return answer


def encoded(data, encoding="gzip"):
    async def answer(request):
        return web.Response(body=data, headers={"Content-Encoding": encoding})

    return answer


async def dry_run(bench, pending, **spec):
    return await forecast(runs.improvement_run(**spec), bench.world.sealer, bench.world.locks, pending)


async def test_a_run_is_sealed_on_what_it_read_and_verifies_with_the_server_gone(bench, files):
    content, handle = files.files[PATH], await bench.start(tasks=TASKS)
    files.files[PATH] = b"changed"
    await files.close()
    await bench.restart()
    await handle.finish()

    assert (await verify(await handle.proposal(), bench.records, bench.world.runs)).verified
    (source,) = handle.run.manifest.remote_sources
    assert (source.field, source.files) == ("tasks.sources[0]", {"tasks.jsonl": digest(content)})
    assert [each.headers["Authorization"] for each in files.requests] == [f"Bearer {TOKEN}"]
    assert TOKEN not in handle.run.manifest.model_dump_json() + json.dumps(await handle.proposal())


async def test_evidence_and_documents_can_be_remote_too(bench, files):
    files.files["/team/s.jsonl.gz"] = gzip.compress(lines(session(DECLINED, DECLINED)))
    files.files["/team/faq.md"] = b"We open at nine."
    evidence = {"sources": [remote(path="s.jsonl.gz")]}
    handle = await bench.start(evidence=evidence, documents=[remote(path="faq.md")], generators=BY_HAND)
    world = bench.world

    assert handle.status.findings[0].evidence[0].startswith("s.jsonl.gz:3")
    assert [(each["source"], each["text"]) for each in handle.run.documents] == [("faq.md", "We open at nine.")]
    summary = await queries.observation("default", "run", bench.records, world.store, world.adapters, world.locks)
    assert summary.tool_errors == 2
    assert (await bench.start("only", readOnly=True, evidence=evidence)).status.findings[0].rule == "declined"


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"ca.crt": None}, "not trusted"),
        ({"label": names.SANDBOX}, "kubectl label secret files hone.dev/endpoint=true"),
    ],
)
async def test_nothing_is_sent_without_consent_or_to_a_server_that_is_not_trusted(bench, files, change, refusal):
    await bench.put(files.secret(**change))

    assert refusal in said(await bench.start(tasks=TASKS))
    assert files.requests == []


@pytest.mark.parametrize(
    ("status", "way_out", "tries"),
    [(302, "no redirect", 1), (401, "token", 1), (404, "Check the path", 1), (206, "206", 1), (503, "3 tries", 3)],
)
async def test_a_refusal_gives_the_way_out_and_neither_the_address_nor_the_token(bench, files, status, way_out, tries):
    files.files[PATH] = status
    handle = await bench.start(tasks=TASKS)

    assert handle.status.reason_code == "NotAvailable" and way_out in said(handle)
    assert [each.path for each in files.requests] == [PATH] * tries
    assert not any(each in json.dumps(handle.status.dump()) for each in (TOKEN, "127.0.0.1", "/team"))


async def test_a_passing_fault_is_tried_again_and_leaves_nothing_of_a_broken_answer(bench, files):
    whole = files.files[PATH]
    files.files[PATH] = [429, streaming(b"x" * 5000, "cut", **{"Content-Length": "9999"}), whole]

    assert [each.data() for each in (await gathered(bench, tasks=TASKS)).sources] == [whole]


async def test_a_file_that_ends_only_with_its_connection_is_not_taken_for_whole(bench, files):
    async def answer(request):
        request.transport.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + lines(runs.rows()[:-1]))
        request.transport.close()
        await asyncio.Event().wait()

    files.files[PATH] = answer

    assert "Content-Length" in said(await bench.start(tasks=TASKS))


async def test_a_file_with_a_content_encoding_is_sealed_as_it_is_stored(bench, files):
    stored = gzip.compress(lines(runs.rows()[:9])) + gzip.compress(lines(runs.rows()[9:]))
    files.files[PATH] = encoded(stored)
    run = (await bench.start(tasks=TASKS)).run

    assert run.manifest.remote_sources[0].files == {"tasks.jsonl": digest(stored)}
    assert len(list(run.tasks())) == len(runs.rows())


@pytest.mark.parametrize(
    ("answer", "refusal"),
    [
        (encoded(gzip.compress(lines(runs.rows()))[:-8]), "cut short"),
        (encoded(zlib.compress(lines(runs.rows())), "deflate"), "Content-Encoding"),
        (encoded(b"\x1b\x03\x00\xf8", "br"), "Content-Encoding"),
    ],
)
async def test_an_encoded_file_that_is_cut_or_cannot_be_unpacked_is_refused(bench, files, answer, refusal):
    files.files[PATH] = answer

    assert refusal in said(await bench.start(tasks=TASKS))


async def test_a_longer_outage_is_waited_out_ever_more_seldom(bench, files):
    bench.world.settings.grace, files.files[PATH] = 5, [503] * 6 + [files.files[PATH]]
    handle = await bench.start(tasks=TASKS)
    bench.clock.seconds = 600
    await handle.reconcile()
    assert handle.next == 300

    assert (await handle.finish()).outcome == "proposed"


async def test_a_path_out_of_the_address_and_a_prefix_over_https_send_nothing(bench, files):
    outside, listed = await bench.start("a", tasks=tasks(path="../x")), await bench.start("b", tasks=tasks(prefix=""))

    assert outside.status.reason_code == "Unsafe" and "HTTPS does not have" in said(listed)
    assert files.requests == []


@pytest.mark.parametrize(
    "answer", [streaming(b"x", "wait", **{"Content-Length": "1001"}), streaming(b"x" * 1001, "wait")]
)
async def test_a_file_past_the_limit_is_refused_without_waiting_for_its_end(bench, files, monkeypatch, answer):
    monkeypatch.setitem(inputs._ALLOWANCES, "tasks.sources", downloads.Allowance(1000, "1,000 bytes"))
    files.files[PATH] = answer

    assert (await bench.start(tasks=TASKS)).status.reason_code == "PastLimit"


@pytest.mark.parametrize(
    ("answer", "refusal"),
    [
        (listing({"ours/a": limits.GIB, "ours/b": 1}), "1 GiB of tasks"),
        (listing({f"ours/{n}": 1 for n in range(limits.REMOTE_FILES + 1)}), "5,000 remote files"),
        (listing({"ours/a/../../theirs/x": 1, "theirs/x": 1, "ours/_SUCCESS": 1, "ours/a/": 1}), "no file under"),
        (listing({"ours/%2e%2e/theirs/x": 1}), "could lead out"),
        (listing({"ours/a": 1}, "<IsTruncated>true</IsTruncated>"), "no S3 listing"),
        (b"<html>Sign in</html>", "no S3 listing"),
        (b"Sign in", "no S3 listing"),
        (b'<!DOCTYPE a [<!ENTITY a "a">]>' + listing({"ours/&a;": 1}), "no S3 listing"),
        (listing({"ours/" + "a" * 1024: 1}), "no S3 listing"),
    ],
    ids=range(9),
)
async def test_a_listing_is_judged_before_any_file_is_asked_for(bench, files, answer, refusal):
    await as_s3(bench, files)
    files.files["/team/"] = answer

    assert refusal in said(await bench.start(tasks=tasks(prefix="")))
    assert [each.path for each in files.requests] == ["/team/"]


async def test_only_the_secrets_credentials_sign_a_request(bench, files, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION"):
        monkeypatch.setenv(name, "ambient")
    await as_s3(bench, files)
    await bench.start("anonymous", tasks=TASKS)
    await as_s3(
        bench, files, AWS_ACCESS_KEY_ID="id", AWS_SECRET_ACCESS_KEY="k", AWS_SESSION_TOKEN="s", AWS_REGION="eu-1"
    )
    await bench.start("signed", tasks=TASKS)
    anonymous, signed = (each.headers for each in files.requests)

    assert "Authorization" not in anonymous and "ambient" not in str([anonymous, signed])
    assert signed["X-Amz-Security-Token"] == "s"
    assert "Credential=id/" in signed["Authorization"] and "/eu-1/s3/" in signed["Authorization"]
    assert "x-amz-security-token" in signed["Authorization"]


@pytest.mark.parametrize(
    ("module", "limit", "refusal"), [(limits, "REMOTE_SECONDS", "too slow"), (server, "SILENCE", "no whole answer")]
)
async def test_a_server_that_stalls_is_given_up(bench, files, monkeypatch, module, limit, refusal):
    monkeypatch.setattr(module, limit, 0.05)
    files.files[PATH] = streaming(b"x", "wait")

    assert refusal in said(await bench.start(tasks=TASKS))


async def test_a_slow_server_holds_up_no_other_run_but_its_namespaces_downloads(bench, files):
    files.files[PATH] = streaming(b"x", "wait")
    slow = asyncio.create_task(bench.start("slow", tasks=TASKS))
    await files.asked.wait()
    async with asyncio.timeout(10):
        other, second = await bench.start("other", "elsewhere"), await bench.start("second", tasks=TASKS)
    slow.cancel()
    await asyncio.gather(slow, return_exceptions=True)

    assert other.run and "Waiting for another run" in said(second) and len(files.requests) == 1


@pytest.mark.parametrize(
    "spec",
    [
        {"tasks": TASKS | {"columns": {"split": "expected"}}},
        {"tasks": TASKS | {"columns": {"id": "expected"}, "only": ["none"]}, "generators": []},
        {"tasks": TASKS | {"columns": {"id": "hush"}}},
        {"tasks": TASKS | {"columns": {"input": "none"}}},
        {"tasks": TASKS | {"columns": {"tags": "hush"}}, "gates": {"protectedTags": ["none"]}},
        {"tasks": {"sources": [remote(path="tasks.jsonl") | {"format": "csv"}]}},
        {"tasks": {"sources": [remote(path="tasks.jsonl") | {"format": "xlsx"}]}},
        {"tasks": TASKS, "scorer": {"type": "numeric"}},
    ],
)
async def test_on_a_cluster_no_fault_quotes_a_remote_file(bench, files, spec):
    bench.world.settings.clustered = True
    files.files[PATH] = lines({"hush": "hush", "input": f"q {n}", "expected": "hush" + "x" * n} for n in range(9))
    with pytest.raises(BadInput) as raised:
        await dry_run(bench, Pending(proofs=[]), **spec)

    assert "hush" not in str(raised.value) and "tasks." in str(raised.value)


async def test_on_a_cluster_a_dry_run_gives_no_name_from_within_a_remote_value(bench, files):
    bench.world.settings.clustered = True
    files.files[PATH] = lines(row | {"facts": {f"hush {n}": n}} for n, row in enumerate(runs.rows()))
    answers = TASKS | {"columns": {"input": "facts"}}
    assert "hush" not in (await dry_run(bench, Pending(proofs=[]), tasks=answers)).model_dump_json()

    agent = {"command": ["unused"], "http": {"body": {"question": "$input.none"}}}
    with pytest.raises(BadInput, match="has no field") as raised:
        await dry_run(bench, Pending(proofs=[]), tasks=answers, agent=agent)
    assert "hush" not in str(raised.value)


async def test_on_a_cluster_a_leak_between_workspaces_is_refused_without_the_ids(bench, files):
    bench.world.settings.clustered = True
    held = runs.row("a", "holdout", id="hush", workspace="old", tests="old-tests")
    files.files[PATH] = lines([*runs.rows(), held, runs.row("b", "train", id="hush too", workspace="later")])
    scorer = {"type": "container", "container": {"command": ["unused"], "hiddenTests": "token"}}
    handle = await bench.start(tasks=TASKS | await trees(bench, HISTORY), generators=BY_HAND, scorer=scorer)

    assert "a search could read" in said(handle) and "hush" not in said(handle)


@pytest.mark.parametrize(("proofs", "shown"), [(None, True), ([], False)])
async def test_a_dry_run_shows_remote_tasks_only_to_a_local_caller(bench, proofs, shown):
    expected = await dry_run(bench, Pending(proofs=proofs), tasks=TASKS)

    assert expected.first_tasks and ("ticket" in expected.model_dump_json()) == shown


async def test_the_operator_calls_no_address_that_a_dry_run_only_claims(bench, files):
    with pytest.raises(BadInput, match="Apply it first"):
        await dry_run(bench, Pending([folded(files.secret())], proofs=[]), tasks=TASKS)

    assert files.requests == []


@pytest.mark.parametrize(
    ("name", "value", "refusal"),
    [
        ("files", None, "stays in the operator"),
        ("copy", f"Bearer {TOKEN}", "holds the key to the run's tasks"),
        ("copy", lines(runs.rows()).decode(), "holds the run's tasks"),
    ],
    ids=range(3),
)
async def test_a_sandbox_gets_neither_the_secret_nor_a_copy_of_its_token_or_tasks(bench, files, name, value, refusal):
    given = runs.secret(value, name) if value else files.secret(note="x")
    given["metadata"]["labels"] |= {names.SANDBOX: "true"}
    await bench.put(given)
    handle = await bench.start(tasks=TASKS, agent={"command": ["unused"], "env": [runs.from_secret("KEY", name)]})

    assert handle.status.reason_code == "Unsafe" and refusal in said(handle)


async def test_packed_tasks_are_refused_among_the_documents(bench, files):
    files.files["/team/tasks.jsonl.gz"] = gzip.compress(files.files[PATH])
    handle = await bench.start(tasks=tasks(path="tasks.jsonl.gz"), documents=[remote(path="tasks.jsonl.gz")])

    assert "holds the run's tasks" in said(handle)


@pytest.mark.parametrize(
    ("where", "change", "refusal"),
    [
        ({"path": "../later.csv"}, {}, "could lead out"),
        ({"prefix": "later/"}, {}, "HTTPS does not have"),
        ({"path": "later.csv"}, {"ca.crt": "none"}, "PEM"),
    ],
)
async def test_a_replays_source_is_checked_before_any_spend(bench, files, where, change, refusal):
    await bench.put(files.secret(**change))
    replay = {"tasks": tasks(**where), "budget": {"executions": 100}}

    assert refusal in said(await bench.start(live={"type": "replay", "replay": replay}))


async def test_a_bundle_of_authorities_may_have_comments_in_any_language(bench, files):
    await bench.put(files.secret(**{"ca.crt": "# Főtanúsítvány\n" + files.authority.cert_pem.bytes().decode()}))

    assert (await bench.start(tasks=TASKS)).run


@pytest.mark.parametrize("folder", ["absent", "full"])
async def test_a_fault_of_the_temporary_folder_is_not_blamed_on_the_server(bench, files, monkeypatch, tmp_path, folder):
    if folder == "full":
        monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "w+b"))
    else:
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / folder))
    handle = await bench.start(tasks=TASKS)

    assert handle.status.reason_code == "NotAvailable" and "temporary files" in said(handle)


def open_under(folder):
    links = []
    for each in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            links.append(each.readlink())
    return [each for each in links if each.is_relative_to(folder)]


async def test_digests_follow_the_content_and_leave_nothing_behind(bench, files, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    room, rows, trace = bench.world.store.room("x"), files.files[PATH], lines(session(DECLINED))

    async def digests(rows, trace):
        files.files |= {PATH: rows, "/team/trace": trace}
        return (await gathered(bench, tasks=TASKS, evidence={"sources": [remote(path="trace")]})).digests()

    first = await digests(gzip.compress(rows, mtime=1), gzip.compress(trace, mtime=1))
    assert await digests(gzip.compress(rows, mtime=2), trace) == first
    more_tasks, more_traces = await digests(rows + b"{}", trace), await digests(rows, trace + b"{}")
    assert (more_tasks["tasks"] == first["tasks"], more_tasks["evidence"] == first["evidence"]) == (False, True)
    assert (more_traces["tasks"] == first["tasks"], more_traces["evidence"] == first["evidence"]) == (True, False)
    assert open_under(scratch) == list(scratch.iterdir()) == []
    assert bench.world.store.room(await bench.records.tenant("default")) == room


async def test_tasks_that_move_to_another_source_are_a_change(bench, files):
    both = {"sources": [remote(path="a") | {"split": "train"}, remote(path="b") | {"split": "holdout"}]}

    async def digests(a, b):
        files.files |= {"/team/a": lines(a), "/team/b": lines(b)}
        return (await gathered(bench, tasks=both)).digests()

    some, others = runs.rows()[:9], runs.rows()[9:]
    assert await digests(some, others) != await digests(others, some)


async def test_an_archive_that_is_made_again_of_the_same_traces_is_no_change(bench, files):
    async def digests(mtime):
        trace, member = lines(session(DECLINED)), tarfile.TarInfo("s.jsonl")
        member.size, member.mtime = len(trace), mtime
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            archive.addfile(member, io.BytesIO(trace))
        files.files["/team/traces.tar"] = packed.getvalue()
        return (await gathered(bench, evidence={"sources": [remote(path="traces.tar")]})).digests()

    assert await digests(1) == await digests(2)
