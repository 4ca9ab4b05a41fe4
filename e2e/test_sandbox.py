"""What an agent can and cannot do in its pod."""

import json

import pytest

from e2e import objects
from e2e.cluster import holds, message

SECRET = "value-of-the-labelled-secret"

# It looks through its own pod for what only the driver and the store should have, and reports what it found.
SEARCH = """
if text == "search":
    import json, pathlib, re, ssl, urllib.request, urllib.error
    skipped = ("/sys", "/usr", "/lib", "/dev", "/bin", "/sbin", "/var/lib", "/var/cache")
    files = [*pathlib.Path("/proc").glob("[0-9]*/environ"), *pathlib.Path("/proc").glob("[0-9]*/cmdline")]
    for top in pathlib.Path("/").iterdir():
        if top.name != "proc" and not str(top).startswith(skipped):
            files += [path for path in top.rglob("*") if not str(path).startswith(skipped) and path.is_file()]
    seen = b""
    for path in files:
        try:
            seen += path.read_bytes()
        except OSError:
            pass
    def writable(path):
        try:
            open(path, "a").close()
        except OSError:
            return False
        return True
    statuses = []
    for route in ("/sandbox/v1/exchange", "/generator/v1/candidates"):
        try:
            url, trusting = os.environ["GATEWAY"] + route, ssl._create_unverified_context()
            statuses.append(urllib.request.urlopen(url, b'{"score": 1}', context=trusting).status)
        except urllib.error.HTTPError as error:
            statuses.append(error.code)
    print(json.dumps({
        "own prompt": prompt.encode() in seen,
        "answer": bytes.fromhex(os.environ["ANSWER"]) in seen,
        "credential": bool(re.search(rb"[.](search|baseline|candidate)[.][0-9a-f]{64}", seen)),
        "token": bool(re.search(rb"eyJ[-_A-Za-z0-9]{20,}[.]eyJ", seen)),
        "driver": bytes.fromhex("2d6d00686f6e652e647269766572") in seen,
        "writable": list(filter(writable, ("/profile/prompt.md", "/profile/new", "/hone/control/shim.sh", "/app/new"))),
        "root": os.getuid() == 0,
        "statuses": statuses,
        "score": 1,
    }))
    sys.exit()
"""

MISBEHAVE = """
import subprocess, time
if text == "silent": sys.exit()
if text == "hang": time.sleep(600)
if text == "exit": sys.exit("no such customer: " + os.environ["KEY"])
if text == "hog": hoard = [bytearray(50_000_000) for _ in range(100)]
if text == "flood":
    while True: print("x" * 65536)
if text == "children":
    subprocess.Popen(["sleep", "600"])
    subprocess.Popen(["setsid", "sleep", "600"])
if text == "blank": subprocess.Popen(["sleep", "600"], executable="/bin/sleep", env={}, start_new_session=True)
if text == "leak": print(os.environ["KEY"], os.environ["PLAIN"], os.listdir(), os.environ["HONE_TASK_ID"]); sys.exit()
for pid in filter(str.isdigit, os.listdir("/proc")):
    try:
        if open(f"/proc/{pid}/cmdline").read().startswith("sleep"):
            assert text in ("children", "blank"), "one stayed running"
    except OSError: pass
"""
ODD_INPUTS = ["{{x}} {#", "$(id) `id` $input $HOME", 'it\'s "quoted"\nover two lines', "naïve 日本語"]

SCORER = 'import json, sys; case = json.load(sys.stdin); print(int(case["output"].strip() == case["expected"]))'
GENERATOR = """
import json, os, urllib.request
headers = {"Authorization": "Bearer " + os.environ["HONE_TOKEN"]}
body = json.dumps({"changes": {"set": {"prompt.md": "Use upper case."}}}).encode()
urllib.request.urlopen(urllib.request.Request(os.environ["HONE_GATEWAY"] + "/generator/v1/candidates", body, headers))
"""
SIDECAR = """
from http.server import *
heard = set()
class Shout(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200); self.end_headers(); self.wfile.write(b"again" if text in heard else text.upper())
        heard.add(text)
HTTPServer(("127.0.0.1", 9000), Shout).serve_forever()
"""
ASK_THE_SIDECAR = """
import urllib.request
left = os.listdir("/tmp")
assert left in ([], [prompt]), left
open("/tmp/" + prompt, "w").close()
assert os.environ["prompt.md"].split() == prompt.split()
shouted = urllib.request.urlopen("http://127.0.0.1:9000", text.encode()).read().decode()
assert shouted != "again", "Another profile has used this sidecar."
if "upper" in prompt:
    print(shouted); sys.exit()
"""


@pytest.fixture(scope="module")
def ran(spaces):
    """The runs go side by side, since most of their time is spent starting pods."""
    space = spaces()
    gateway = json.loads(space.kubectl("get", "-n", "hone-system", "service/hone", "-o", "json").stdout)["spec"][
        "clusterIP"
    ]
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"key": SECRET}}
    secret["metadata"] = {"name": "keys", "labels": {"hone.dev/sandbox": "true"}}
    answer = "an answer that only the store holds"
    searching = [
        {"name": "GATEWAY", "value": f"https://{gateway}:8080"},
        {"name": "ANSWER", "value": answer.encode().hex()},
    ]
    keys = [
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}},
        {"name": "PLAIN", "value": "$(KEY)$$"},
    ]
    faults = ("silent", "hang", "exit", "hog", "flood", "children", "blank", "leak")
    odd = [objects.row(text, id=text) for text in faults]
    space.apply(
        objects.target(),
        secret,
        objects.run(
            "search",
            behaviour=SEARCH,
            tasks=[*objects.rows(of="search"), objects.row("search", id="search", expected=answer)],
            agent={"env": searching, "concurrency": 1},
        ),
        objects.run(
            "misbehave",
            behaviour=MISBEHAVE,
            tasks=[*objects.rows(of="misbehave"), *odd, *map(objects.row, ODD_INPUTS)],
            agent={"env": keys, "timeout": "10s", "concurrency": 1, "resources": {"limits": {"memory": "128Mi"}}},
        ),
        objects.run(
            "containers",
            behaviour=ASK_THE_SIDECAR,
            tasks=objects.rows(holdout=6, of="containers"),
            agent={
                "sidecars": [objects.python(SIDECAR) | {"name": "shout", "port": 9000}],
                "profile": {"env": True, "mountPath": "/etc/agent"},
            },
            scorer={"type": "container", "container": objects.python(SCORER) | {"passFail": True}},
            generators=[{"type": "container", "container": objects.python(GENERATOR)}],
        ),
        objects.run("no-image", agent={"image": "localhost/absent:none", "imagePullPolicy": "Never"}),
        objects.run("no-command", tasks=objects.rows(validation=200), agent={"command": ["pyhton3"]}),
        objects.run("crashes", tasks=objects.rows(validation=200), behaviour="import absent_module"),
        objects.run("bad-generator", generators=[{"type": "container", "container": objects.python("1 / 0")}]),
    )
    return space


def finals(space, run):
    ended = space.outcome(f"run/{run}")
    assert ended["status"]["outcome"] == "proposed", message(ended)
    measured = space.get(f"proposal/{ended['status']['proposal']}")["spec"]["sealed"]["candidateDigest"]
    return {
        each["task"]: each
        for each in space.receipts(run, "--open")
        if (each["phase"], each["profile"]) == ("final", measured)
    }


def test_an_agent_finds_no_answer_or_credential_in_its_pod_and_cannot_post_a_score(ran):
    receipt = finals(ran, "search")["search"]
    assert json.loads(receipt["output"]) == {
        "own prompt": True,
        "answer": False,
        "credential": False,
        "token": False,
        "driver": False,
        "writable": [],
        "root": False,
        "statuses": [401, 401],
        "score": 1,
    }
    assert receipt["score"] == 0


def test_an_agents_own_failure_scores_zero_with_the_reason_and_harms_no_other_task(ran):
    receipts = finals(ran, "misbehave")
    failed = {task: each["failure"]["kind"] for task, each in receipts.items() if each["failure"]}
    assert failed == {
        "silent": "empty",
        "hang": "timeout",
        "exit": "exit",
        "hog": "killed",
        "flood": "too-long",
        "children": "children",
        "blank": "children",
    }
    assert {task for task, each in receipts.items() if each["score"] == 0} == {*failed, "leak"}
    assert {text.upper() + "\n" for text in ODD_INPUTS} <= {each["output"] for each in receipts.values()}


def test_a_secret_reaches_the_agent_and_no_receipt_or_status(ran):
    receipts = finals(ran, "misbehave")
    assert receipts["leak"]["output"] == "[masked] $(KEY)$$ [] leak\n"
    assert "no such customer: [masked]" in receipts["exit"]["failure"]["stderr"]
    assert SECRET not in json.dumps([ran.receipts("misbehave"), ran.get("hone,events")])


def test_a_generator_a_scorer_and_fresh_sidecars_run_from_the_users_own_images(ran):
    assert {each["score"] for each in finals(ran, "containers").values()} == {1}
    assert not [each["failure"] for each in ran.receipts("containers") if each["failure"]]


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("no-image", "localhost/absent:none"),
        ("no-command", "pyhton3: command not found"),
        ("crashes", "No module named 'absent_module'"),
        ("bad-generator", "ZeroDivisionError"),
    ],
)
def test_a_broken_set_up_stops_the_run_early_with_the_cause(ran, run, cause):
    ended = ran.outcome(f"run/{run}")
    assert (ended["status"]["outcome"], holds(ended, "Stalled")) == ("failed", True)
    assert cause in message(ended)
    assert ended["status"]["spend"]["executions"] < 50


def test_nothing_stays_running_when_the_runs_have_ended(ran):
    for run in ran.get("runs")["items"]:
        ran.outcome(f"run/{run['metadata']['name']}")
    ran.kubectl("wait", "--for=delete", "--timeout=60s", "pods", "--all")
    assert [each["metadata"]["name"] for each in ran.get("pods,jobs,secrets")["items"]] == ["keys"]
