import subprocess
import sys

from tests.surfaces.edited import rules, script, selected, tasks, walked_with_model
from tests.transcripts import Transcript

CODE = "def mean(numbers):\n    return sum(numbers) // len(number) if numbers else 0\n"
MENDED = CODE.replace("number)", "numbers)")
PROFILE = {"stats.py": CODE, "test_stats.py": "from stats import mean\n\nassert mean([2, 4]) == 3\n"}
TARGET = {"configMapRef": {"name": "profile"}, "surfaces": {"code": ["*.py"]}}
AGENT = script("""
sys.path.insert(0, os.environ["HONE_PROFILE"])
from stats import mean
print(mean([int(word) for word in request.split() if word.isdigit()]))
""")
# A baseline that crashes on every task would end the run.
ROWS = tasks(lambda n: (f"none-{n}", "0") if n in (100, 103, 105) else (f"{n} {n + 2}", str(n + 1)))
# A coding agent: it checks the code out, runs the tests, asks the model, and submits only what passes them.
CODER = """
import json, os, pathlib, subprocess, sys, tempfile, urllib.request
def call(url, key, body=None):
    headers = {"Authorization": "Bearer " + os.environ[key], "Content-Type": "application/json"}
    return json.load(urllib.request.urlopen(urllib.request.Request(url, body and json.dumps(body).encode(), headers)))
hone, folder = os.environ["HONE_GATEWAY"] + "/generator/v1/", pathlib.Path(tempfile.mkdtemp())
context = call(hone + "context", "HONE_TOKEN")
for key in (key for key, surface in context["surfaces"].items() if surface == "code"):
    (folder / key).write_text(context["baseline"]["data"][key])
def test():
    return subprocess.run([sys.executable, "-BS", "test_stats.py"], cwd=folder, capture_output=True, text=True)
messages = [{"role": "user", "content": (folder / "stats.py").read_text() + test().stderr}]
body = {"model": context["models"][0], "max_tokens": 200, "messages": messages}
reply = call(os.environ["OPENAI_BASE_URL"] + "/chat/completions", "OPENAI_API_KEY", body)
(folder / "stats.py").write_text(code := reply["choices"][0]["message"]["content"])
if test().returncode == 0:
    call(hone + "candidates", "HONE_TOKEN", {"changes": {"set": {"stats.py": code}}, "rationale": "The tests pass."})
"""


def evidence(folder):
    return Transcript().call("mean", {"numbers": [1]}, "NameError: name 'number' is not defined").saved(folder)


def passes_its_test(data, folder):
    for key, text in data.items():
        (folder / key).write_text(text)
    return not subprocess.run([sys.executable, "-BS", "test_stats.py"], cwd=folder, capture_output=True).returncode


def patch(new):
    return f"FILE: stats.py\n<<<<<<< SEARCH\n{CODE.splitlines()[1]}\n=======\n{new}\n>>>>>>> REPLACE"


async def test_code_that_fails_its_test_is_patched_after_a_patch_that_did_not_help(tmp_path):
    def reply(prompt, request):
        return patch(MENDED.splitlines()[1] if "It did no better." in prompt else "    return 0")

    result, asked = await walked_with_model(
        tmp_path, "code", reply, PROFILE, AGENT, ROWS, target=TARGET, evidence=evidence(tmp_path)
    )
    assert (rules(result), selected(result)) == (["crash"], ["code-edit"])
    assert result.after == PROFILE | {"stats.py": MENDED}
    assert [passes_its_test(each, tmp_path) for each in (result.before, result.after)] == [False, True]
    assert len(result.candidates) == len(asked) == 2
    assert "NameError: name 'number' is not defined" in asked[0].partition("Failures:")[2]
    assert "FILE: test_stats.py" not in asked[0]


async def test_a_coding_agent_in_a_container_takes_the_same_path(tmp_path):
    coder = {"type": "container", "container": {"command": [sys.executable, "-I", "-S", "-c", CODER]}}
    spec = {"target": TARGET, "evidence": evidence(tmp_path), "generators": [coder]}
    result, (asked,) = await walked_with_model(tmp_path, "code", lambda *_: MENDED, PROFILE, AGENT, ROWS, **spec)
    assert "NameError" in asked
    assert result.after == PROFILE | {"stats.py": MENDED}
    assert result.run["status"]["generators"][0]["spend"]["tokens"] > 0
