"""TLS as its clients meet it, and the hone command behind a firewall that blocks the API server's proxy."""

import base64
import contextlib
import hashlib
import json
import os
import random
import ssl
import urllib.request

import pytest
import trustme

from e2e import objects
from e2e.cluster import OPERATOR, bare_only, execute, install, message
from e2e.form import LONG
from e2e.launcher.bare.network import POD_RANGE
from e2e.test_release import HANGS_ON_ONE_TASK, hanging, uids

pytestmark = pytest.mark.alone

RESET = "REJECT --reject-with tcp-reset"


def published():
    return OPERATOR.get("configmap/hone-ca")["data"]["ca.crt"]


def status(scheme="https"):
    """As an application in the cluster asks for it, with the published authority and its client's own defaults."""
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=published()))
    url = f"{scheme}://{OPERATOR.get('service/hone')['spec']['clusterIP']}:8081/api/v1/status"
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(url, timeout=30) as answer:
        return json.load(answer)


@contextlib.contextmanager
def proxy_blocked(how):
    """The API server runs on the node itself, so its connections to a pod leave by this chain."""
    rule = ("OUTPUT", "-d", POD_RANGE, "-p", "tcp", "--dport", "8081", "-j", *how.split())
    execute("iptables", "-I", *rule)
    try:
        yield
    finally:
        execute("iptables", "-D", *rule)


@bare_only
def test_an_application_verifies_the_api_with_the_published_authority_and_plain_http_gets_no_answer():
    assert "version" in status()
    with pytest.raises(ConnectionError):
        status("http")


@bare_only
@pytest.mark.parametrize("how", ["DROP", RESET] if LONG else ["DROP"])
def test_behind_a_firewall_the_command_uses_a_port_forward(space, tmp_path, how):
    data = random.Random(1).randbytes((200 if LONG else 8) << 20)
    (tmp_path / "large").write_bytes(data)
    with proxy_blocked(how):
        assert hashlib.sha256(data).hexdigest() in space.hone("upload", tmp_path / "large").stdout


@bare_only
def test_a_user_who_may_not_forward_is_told_which_role_to_ask_for(space, tmp_path):
    space.kubectl("create", "serviceaccount", "ann")
    account = f"--serviceaccount={space.name}:ann"
    space.kubectl("create", "rolebinding", "ann", "--clusterrole=admin", account)
    config = json.loads(execute("kubectl", "config", "view", "--raw", "--minify", "-o", "json").stdout)
    config["users"][0]["user"] = {"token": space.kubectl("create", "token", "ann").stdout.strip()}
    (tmp_path / "config").write_text(json.dumps(config))
    (tmp_path / "tasks.csv").write_text("input,expected\na,A\n")

    def upload():
        env = os.environ | {"KUBECONFIG": str(tmp_path / "config")}
        return space.hone("upload", tmp_path / "tasks.csv", env=env, check=False)

    assert upload().returncode == 0
    with proxy_blocked(RESET):
        assert "--role hone-port-forward" in " ".join(upload().stderr.split())
        OPERATOR.kubectl("create", "rolebinding", space.name, "--role=hone-port-forward", account)
        try:
            assert upload().returncode == 0
        finally:
            OPERATOR.kubectl("delete", "rolebinding", space.name)


def own_secret():
    authority = trustme.CA()
    leaf = authority.issue_cert("hone.hone-system.svc")
    parts = {"tls.crt": leaf.cert_chain_pems[0], "tls.key": leaf.private_key_pem, "ca.crt": authority.cert_pem}
    data = {key: base64.b64encode(each.bytes()).decode() for key, each in parts.items()}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own"}, "type": "kubernetes.io/tls"}
    OPERATOR.apply(secret | {"data": data})


def use_own_secret():
    own_secret()
    install("tls.secretName=own")


def switch_on():
    install()
    OPERATOR.kubectl("delete", "secret/own", "--ignore-not-found")


# Each starts from where the one before it ended, and the last leaves the chart as it was.
CHANGES = {"Hone's authority is replaced": lambda: OPERATOR.patch("secret/hone-issued-tls", {"data": None})}
if LONG:
    CHANGES |= {
        "the user brings a Secret": use_own_secret,
        "the user's authority is replaced": own_secret,
        "TLS is switched off": lambda: install("tls.enabled=false"),
        "TLS is switched on": switch_on,
    }


@pytest.mark.parametrize("change", CHANGES)
def test_a_run_goes_on_in_a_new_sandbox_and_repeats_only_the_task_in_flight(space, change):
    space.apply(objects.target(), objects.run(behaviour=HANGS_ON_ONE_TASK, agent={"timeout": "10m"}))
    hanging(space, "run")
    before = uids(space, "pods")
    CHANGES[change]()
    name = space.until(
        "pods",
        lambda pod: pod["metadata"]["uid"] not in before and pod["status"]["phase"] == "Running",
        "--selector=hone.dev/lane=search",
    )["metadata"]["name"]
    space.kubectl("exec", name, "-c", "agent", "--", "touch", "/tmp/go")
    status = (ended := space.outcome("run/run"))["status"]
    assert status["outcome"] == "proposed", message(ended)
    assert status["spend"]["executions"] == status["progress"]["done"] + 1
    assert space.hone("verify", status["proposal"]).returncode == 0
