"""Building images with buildah, in a store of the launcher's own and without pulling any."""

import shutil
import tempfile
from pathlib import Path

from e2e.launcher.bare import mirrors
from e2e.launcher.places import BUILD_LOG, CACHE
from e2e.launcher.programs import run, run_logged, say, succeeds

PAUSE = "localhost/hone-pause:1"
_BASE = f"localhost/hone-python:{mirrors.SUITE}"

BUILDAH = ("buildah", f"--root={CACHE}/images", f"--runroot={CACHE}/images-run", "--storage-driver=overlay")


def build(tag: str, context: Path) -> None:
    _ensure_base()
    options = ["--isolation=chroot", "--layers", "--pull-never", f"--build-arg=BASE={_BASE}", f"--tag={tag}"]
    with tempfile.TemporaryDirectory() as scratch:
        options += mirrors.mounts(Path(scratch))
        run_logged(
            *(*BUILDAH, "build", *options, f"--file={context}/Dockerfile", str(context)),
            log=BUILD_LOG,
            failure=f"Building {tag} failed. Nothing is pulled: begin with ARG BASE and FROM $BASE.",
        )


def ensure_pause() -> None:
    """Make the image that holds each pod's namespaces open. It is a static busybox and nothing else."""
    if _stored(PAUSE):
        return
    with tempfile.TemporaryDirectory() as scratch:
        run("env", f"--chdir={scratch}", "apt-get", "download", "busybox-static")
        run("dpkg-deb", "--extract", next(Path(scratch).glob("*.deb")), f"{scratch}/package")
        busybox = next(Path(scratch).glob("package/**/bin/busybox"))
        _commit(PAUSE, busybox, "/busybox", '--entrypoint=["/busybox", "sleep", "inf"]')


def _ensure_base() -> None:
    """Make the stand-in for the official Python image."""
    if _stored(_BASE):
        return
    say("Making a Python base image with debootstrap. This takes a minute or two, once.")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        packages = "--include=ca-certificates,python3,python3-venv"
        # In a mount namespace, so that an interrupted run leaves no /proc mounted under the directory to be deleted.
        run("unshare", "--mount", "debootstrap", "--variant=minbase", packages, mirrors.SUITE, root, mirrors.debian())
        _forget_machine(root)
        _commit(_BASE, root, "/", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "--env=LANG=C.UTF-8")


def _forget_machine(root: Path) -> None:
    for name in ("etc/apt/sources.list", "etc/hostname", "etc/resolv.conf"):
        (root / name).unlink(missing_ok=True)
        (root / name).touch()
    for name in ("var/cache/apt", "var/lib/apt/lists", "var/log"):
        shutil.rmtree(root / name)
        (root / name).mkdir()


def _stored(tag: str) -> bool:
    return succeeds(*BUILDAH, "inspect", "--type=image", tag)


def _commit(tag: str, source: Path, destination: str, *settings: str) -> None:
    container = run(*BUILDAH, "from", "scratch")
    try:
        run(*BUILDAH, "copy", container, source, destination)
        run(*BUILDAH, "config", *settings, container)
        run(*BUILDAH, "commit", container, tag)
    finally:
        run(*BUILDAH, "rm", container)
