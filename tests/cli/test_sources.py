"""Remote sources and packed ConfigMaps, as the commands meet them."""

import asyncio
import base64
import gzip
from pathlib import Path

import yaml

from hone.api import names
from tests import projects, runs, sources
from tests.engine.sealing.test_trace_findings import DECLINED, session

TASKS = ("input,expected\n" + "".join(f"task {n},TASK {n}\n" for n in range(8))).encode()

files = sources.files


def project(files, folder="agent", **keys):
    files.files["/team/tasks.csv"] = TASKS
    secret = files.secret(**keys)
    del secret["metadata"]["namespace"]
    return projects.project(
        folder, {"secret.yaml": yaml.safe_dump(secret)}, tasks=sources.tasks(path="tasks.csv"), generators=[]
    )


async def test_apply_checks_a_run_with_the_secret_beside_it_before_it_writes_either(hone, files):
    def commands():
        folder = project(files, **{"ca.crt": None})
        assert "not trusted" in hone.refused("apply", "-f", folder)
        assert hone.names("runs") == []
        project(files)
        assert "tasks.csv line" in hone("apply", "-f", folder, "--dry-run").out
        hone("apply", "-f", folder, "--expect", "observed")

    await asyncio.to_thread(commands)
    assert {each.headers["Authorization"] for each in files.requests} == {f"Bearer {sources.TOKEN}"}


async def test_eval_and_compare_read_a_remote_source_through_a_copy_of_its_secret(hone, files):
    def commands():
        folder = projects.commit(project(files))
        evaluated = hone.json("eval", "-f", folder)
        Path(folder, "agent.sh").write_text(projects.BROKEN)
        return evaluated, hone.json("compare", folder, "--base", "main", status=1)

    evaluated, compared = await asyncio.to_thread(commands)
    assert evaluated["status"]["splits"]["holdout"] == 8
    assert compared["status"]["comparison"]["verdict"] == "worse"


def test_a_config_map_holds_more_than_a_mebibyte_of_tasks_and_traces_once_they_are_packed(hone):
    tasks = "input,expected\n" + "".join(f"task {n} {'again ' * 2000},TASK\n" for n in range(100))
    packed = {"tasks.csv.gz": tasks.encode(), "s.jsonl.gz": sources.lines(session(DECLINED, DECLINED))}
    held = runs.config_map("packed", label=names.SOURCE)
    held["binaryData"] = {key: base64.b64encode(gzip.compress(data)).decode() for key, data in packed.items()}
    first, second = ({"sources": [{"configMapKeyRef": {"name": "packed", "key": key}}]} for key in packed)
    run = runs.improvement_run(agent={"command": ["cat"]}, tasks=first, evidence=second)
    stdin = yaml.safe_dump_all([runs.config_map(), held, run])
    expected = hone.json("apply", "-f", "-", "--dry-run", stdin=stdin)

    assert len(tasks) > 2**20 and expected["splits"]["holdout"] == 100
    assert expected["findings"][0]["rule"] == "declined"
