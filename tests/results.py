"""A folder with a run of each kind that gives a result, made once and copied for each test."""

import functools
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

from hone.api import names
from hone.library import Hone
from tests.runs import authored, config_map, improvement_run, inline

WITHOUT_PROPOSAL = ["evaluation", "worse", "agents", "noisy", "unsafe", "fruitless"]


def _tasks(name, size, splits=("holdout",)):
    return [
        {"id": f"zebra-{split}-{n}", "input": f"zebra {name} {split} {n}", "expected": "zebra", "split": split}
        | {"tags": ["safety" if (name, split, n) == ("unsafe", "holdout", 0) else "zebra-tag"]}
        for split in splits
        for n in range(size if split == "holdout" else 6)
    ]


def _agent(rolls, text, profile):
    """The baseline gets every third task right. With `slip` it loses one of them, and with `better` it gets all."""
    _, name, split, number = text.split()
    prompt, n = profile["prompt.md"], int(number)
    if prompt == "worse" or (
        n == 0 and split == "holdout" and (prompt == "slip" or (name, prompt) == ("unsafe", "better"))
    ):
        return "no"
    if name == "noisy":
        return "zebra" if rolls.random() < 0.6 else "no"
    # Fitted to the tasks that were seen: it gains on all of those, and on only half of the others.
    fitted = prompt == "fitted" and (split != "holdout" or n % 3 == 1)
    return "zebra" if prompt == "better" or fitted or n % 3 == 0 else "no"


def _run(name, tasks, **spec):
    run = improvement_run(name, tasks=inline(tasks), agent={"image": "zebra/agent:1", "command": ["zebra"]}, **spec)
    if "compare" in spec:
        del run["spec"]["generators"]
    return run


def _change(prompt, **more):
    return {"set": {"prompt.md": prompt}, **more}


class _Service(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"output": "zebra"}')

    def log_message(self, *_):
        pass


def _compare_agents(folder):
    """Compare a command that gets every third task right with a running service that gets them all."""
    with HTTPServer(("127.0.0.1", 0), _Service) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(server.serve_forever, 0.01)
        other = {"$patch": "replace", "http": {"url": f"http://127.0.0.1:{server.server_port}/zebra/other"}}
        run = _run("agents", _tasks("agents", 12), compare={"agent": other})
        run["spec"]["agent"]["command"] = ["sh", "-c", "grep -q ' [0369]$' && echo zebra || echo no"]
        (candidate := folder.with_name("zebra-head")).mkdir()
        run["metadata"]["annotations"] = {names.CANDIDATE_FOLDER: str(candidate)}
        try:
            Hone(folder).apply(run)
        finally:
            server.shutdown()


def _build(folder):
    every, hone = ("train", "validation", "holdout"), Hone(folder, agent=functools.partial(_agent, random.Random(1)))
    hone.apply(
        config_map(),
        _run("evaluation", _tasks("evaluation", 12), generators=[]),
        _run("worse", _tasks("worse", 30), compare=_change("worse")),
        _run("unsafe", _tasks("unsafe", 20, every), generators=authored("better", "idle")),
        _run("fruitless", _tasks("seen", 40, every), generators=authored("idle", "worse")),
        _run("slip", _tasks("slip", 40), compare=_change("slip", propose=True, margin=0.2)),
    )
    hone.apply(_run("seen", _tasks("seen", 40, every), compare=_change("fitted", propose=True)))
    noisy = {"budget": {"executions": 150}}
    hone.apply(_run("noisy", _tasks("noisy", 12), compare=_change("idle"), **noisy))
    hone.apply(_run("steadied", _tasks("noisy", 16), compare=_change("calm", propose=True, margin=0.5), **noisy))
    _compare_agents(folder)
    return {each["metadata"]["name"]: each["status"] for each in hone.find(names.RUN)}


@functools.cache
def _built(build, folder):
    # In a thread, since the library runs an event loop of its own.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(build, folder).result()


def copy_of(build, template, folder):
    """Builds the template once, copies it to the folder, and returns what `build` returned."""
    statuses = _built(build, template)
    shutil.copytree(template, folder)
    return statuses


def copy(tmp_path_factory, folder):
    """Returns each run's status by its name. `slip`, `seen` and `steadied` have Proposals."""
    return copy_of(_build, tmp_path_factory.getbasetemp() / "results", folder)
