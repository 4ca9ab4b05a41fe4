"""A cluster in a Docker container, made by kind."""

import hashlib
import json
from pathlib import Path

from e2e.launcher import install
from e2e.launcher.errors import LaunchError
from e2e.launcher.places import BUILD_LOG, KUBECONFIG, LOGS, STATE
from e2e.launcher.programs import installed, run, run_logged, say, succeeds, wait_for

_NODE_IMAGE = f"kindest/node:v{install.KUBERNETES}.0"

# Named after the state directory, so that `down` never deletes a cluster that something else made.
_NAME = f"hone-{hashlib.sha256(bytes(STATE)).hexdigest()[:8]}"


def docker_runs() -> bool:
    return succeeds("docker", "info")


class Kind:
    name = "kind"

    def install(self) -> None:
        if not docker_runs():
            raise LaunchError("kind needs a Docker engine, and `docker info` fails. Start one, or unset HONE_CLUSTER.")
        install.from_conda({"kind": "kubernetes-kind>=0.30"}, any_version=True)
        install.clients()

    def running(self) -> bool:
        return KUBECONFIG.exists() and succeeds("kubectl", "get", "--raw", "/version")

    def start(self) -> None:
        say(f"Starting the node with kind. The first time, it downloads {_NODE_IMAGE}, which can take minutes.")
        run_logged(
            *("kind", "create", "cluster", "--name", _NAME, "--image", _NODE_IMAGE, "--kubeconfig", KUBECONFIG),
            log=LOGS / "kind.log",
            failure=f"kind could not start {_NODE_IMAGE}, which needs kind 0.30 or later.",
        )
        # kind's own --wait only warns when its time runs out.
        run("kubectl", "wait", "nodes", "--all", "--for=condition=Ready", "--timeout=300s")
        wait_for("the default ServiceAccount", lambda: succeeds("kubectl", "get", "serviceaccount", "default"))

    def stop(self) -> None:
        if not (installed("kind") and docker_runs()):
            raise LaunchError(f"Deleting the cluster {_NAME} takes kind and a running Docker engine. Start Docker.")
        run("kind", "delete", "cluster", "--name", _NAME, "--kubeconfig", KUBECONFIG)

    def build(self, tag: str, context: Path) -> None:
        run_logged("docker", "build", "--tag", tag, context, log=BUILD_LOG, failure=f"Building {tag} failed.")
        run("kind", "load", "docker-image", tag, "--name", _NAME)

    def entrance(self) -> list[str]:
        return []

    def host_address(self) -> str:
        """The node's gateway. That is this machine on Linux, but a virtual machine under Docker Desktop."""
        networks = run("docker", "inspect", "--format={{json .NetworkSettings.Networks}}", f"{_NAME}-control-plane")
        return str(next(iter(json.loads(networks).values()))["Gateway"])
