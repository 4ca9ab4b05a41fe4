"""The launcher's four commands, for either sort of cluster."""

import os
import re
import signal
from pathlib import Path
from typing import NoReturn

from e2e.launcher import state
from e2e.launcher.bare.cluster import Bare
from e2e.launcher.cluster import Cluster
from e2e.launcher.errors import LaunchError
from e2e.launcher.kind import Kind, docker_runs
from e2e.launcher.locks import exclusive
from e2e.launcher.places import BUILD_LOG, STATE
from e2e.launcher.programs import environment, say

_CLUSTERS: dict[str, Cluster] = {"bare": Bare(), "kind": Kind()}

# Docker, buildah and the kubelet complete a partial name in different ways.
_FULL_TAG = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?(/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]*")


def up() -> None:
    forced = os.environ.get("HONE_CLUSTER")
    if forced and forced not in _CLUSTERS:
        raise LaunchError(f'HONE_CLUSTER is "{forced}". Set it to bare or kind, or unset it.')
    with exclusive():
        if current := _running():
            if forced and forced != current.name:
                raise LaunchError(f"A {current.name} cluster is up. To end it: python -m e2e.launcher down")
            say(f"The {current.name} cluster is already up.")
            return
        cluster = _CLUSTERS[forced or ("kind" if docker_runs() else "bare")]
        cluster.install()
        _clear()
        state.claim(cluster.name)
        cluster.start()
        state.mark_ready()
    say(f"The {cluster.name} cluster is up. Try: python -m e2e.launcher exec kubectl get nodes")


def down() -> None:
    with exclusive():
        say("The cluster is down." if _clear() else f"There is no cluster in {STATE}.")


def image(tag: str, context: Path) -> None:
    if not _FULL_TAG.fullmatch(tag):
        raise LaunchError(f'"{tag}" is not a full image name. Give a host and a tag, as in localhost/hone:dev')
    if not (context / "Dockerfile").is_file():
        raise LaunchError(f"{context} has no Dockerfile. Name the directory that holds one.")
    with exclusive():
        cluster = _required()
        say(f"Building {tag}. This takes up to two minutes the first time. Its output goes to {BUILD_LOG}")
        cluster.build(tag, context.resolve())


def execute(command: list[str]) -> NoReturn:
    """Become the command, so that its streams, signals and exit status need no relaying."""
    cluster = _required()
    words = [*cluster.entrance(), *command]
    env = {**environment(), "HONE_CLUSTER": cluster.name, "HONE_CLUSTER_HOST": cluster.host_address()}
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    try:
        os.execvpe(words[0], words, env)
    except OSError as error:
        raise LaunchError(f"Cannot run {words[0]}: {error.strerror}. Check its name and PATH.") from error


def _running() -> Cluster | None:
    cluster = _CLUSTERS.get(state.owner() or "")
    return cluster if cluster and state.ready() and cluster.running() else None


def _required() -> Cluster:
    if cluster := _running():
        return cluster
    raise LaunchError(f"No cluster is running in {STATE}. To start one: python -m e2e.launcher up")


def _clear() -> bool:
    """End the cluster or its remains, and tell whether there were any."""
    cluster = _CLUSTERS.get(state.owner() or "")
    if cluster:
        cluster.stop()
        state.discard()
    return cluster is not None
