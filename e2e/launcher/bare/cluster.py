"""The bare node, seen from outside its namespaces."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from e2e.launcher import install
from e2e.launcher.bare import cgroups, images, network, processes, transfer, volumes
from e2e.launcher.bare.daemons import CONTAINERD_SOCKET
from e2e.launcher.errors import LaunchError
from e2e.launcher.places import LOGS, STATE
from e2e.launcher.programs import environment, run, say, succeeds, wait_for

_CONDA = {
    "kube-apiserver": f"kubernetes-server={install.KUBERNETES}",
    "kubelet": f"kubernetes-node={install.KUBERNETES}",
    "kubectl": install.CLIENTS["kubectl"],
    "etcd": "etcd",
}
_DEBIAN = {
    "containerd": "containerd",
    "crun": "crun",
    f"{network.PLUGINS}/bridge": "containernetworking-plugins",
    "iptables": "iptables",
    "conntrack": "conntrack",
    "ip": "iproute2",
    "buildah": "buildah",
    "debootstrap": "debootstrap",
}
# The daemons share few cores with the tests. So they collect garbage less often, and keep no idle threads spinning.
_THRIFTY_GO = {"GOGC": "400", "GOMAXPROCS": "1"}


class Bare:
    name = "bare"

    def install(self) -> None:
        if sys.platform != "linux" or os.geteuid() != 0:
            raise LaunchError("A bare node needs root on Linux. Run as root, or start Docker so that kind is used.")
        install.from_conda(_CONDA, any_version=False)
        install.clients()
        install.from_debian(_DEBIAN)

    def running(self) -> bool:
        return processes.init_pid() is not None

    def start(self) -> None:
        images.ensure_pause()
        say("Starting the node. This takes about 20 seconds.")
        node = _spawn()

        def await_step(what: str, happened: Callable[[], bool]) -> None:
            wait_for(what, lambda: node.poll() is not None or happened())
            if node.poll() is not None:
                last_words = (LOGS / "node.log").read_text().strip()
                raise LaunchError(f"The node ended while starting. The logs are in {LOGS}.\n{last_words}")

        def kubectl(*words: str) -> bool:
            return succeeds(*self.entrance(), "kubectl", *words)

        await_step("containerd", lambda: self.running() and _containerd().exists())
        transfer.load(images.PAUSE, _containerd())
        await_step("the node to be Ready", lambda: kubectl("wait", f"node/{network.NODE}", "--for=condition=Ready"))
        await_step("the default ServiceAccount", lambda: kubectl("get", "serviceaccount", "default"))
        run(*self.entrance(), "kubectl", "apply", "--filename=-", stdin=json.dumps(volumes.prepare()))

    def stop(self) -> None:
        processes.end_all()
        cgroups.remove()

    def build(self, tag: str, context: Path) -> None:
        images.build(tag, context)
        transfer.load(tag, _containerd())

    def entrance(self) -> list[str]:
        """Only the network is entered: the command keeps its caller's files, process ids and limits."""
        return ["nsenter", f"--net=/proc/{processes.init_pid()}/ns/net", "--"]

    def host_address(self) -> str:
        return network.NODE_ADDRESS


def _containerd() -> Path:
    return Path(f"/proc/{processes.init_pid()}/root{CONTAINERD_SOCKET}")


def _spawn() -> subprocess.Popen[bytes]:
    namespaces = ["--net", "--pid", "--mount", "--uts", "--ipc"]
    with (LOGS / "node.log").open("w") as log:
        return subprocess.Popen(
            ["unshare", *namespaces, "--fork", "--kill-child", sys.executable, "-m", "e2e.launcher.bare.init"],
            cwd=Path(__file__).parents[3],
            # The caller's proxy settings would send the daemons' traffic to an address that they cannot reach.
            env={"PATH": environment()["PATH"], "HOME": str(STATE), "HONE_CLUSTER_DIR": str(STATE)} | _THRIFTY_GO,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
