"""Installing the programs that a cluster needs and the machine lacks."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from e2e.launcher.errors import LaunchError
from e2e.launcher.locks import exclusive
from e2e.launcher.places import TOOLS, UNPACKED
from e2e.launcher.programs import installed, run, say, succeeds

KUBERNETES = "1.34"

CLIENTS = {"kubectl": f"kubernetes-client={KUBERNETES}", "helm": "kubernetes-helm"}


def from_conda(packages: Mapping[str, str], *, any_version: bool) -> None:
    """Install each program's package. A copy on PATH is enough only if `any_version` will do."""
    missing = {
        program: package
        for program, package in packages.items()
        if not (installed(program) if any_version else (TOOLS / "bin" / program).exists())
    }
    if not missing:
        return
    names = ", ".join(missing)
    if not installed("micromamba"):
        way_out = "Put micromamba, or those programs, on PATH." if any_version else "Put micromamba on PATH."
        raise LaunchError(f"Cannot install {names} from conda-forge, because micromamba is missing. {way_out}")
    say(f"Installing {names} in {TOOLS}. This takes up to a minute, once.")
    verb = "install" if (TOOLS / "conda-meta").is_dir() else "create"
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", verb, "--yes", "--quiet", "--prefix", TOOLS, *channel, *sorted(set(missing.values())))


def from_debian(packages: Mapping[str, str]) -> None:
    """Install a package only if its program is absent: Debian's containerd would displace Docker's."""
    missing = sorted({package for program, package in packages.items() if not installed(program)})
    if not missing:
        return
    names = ", ".join(missing)
    if not installed("apt-get"):
        raise LaunchError(f"Cannot install {names}, because apt-get is missing. Install them, or start Docker.")
    say(f"Installing {names} with apt-get. This takes up to a minute, once.")
    run("apt-get", "update")
    options = ["--yes", "--no-install-recommends", "--no-remove", "--option", "DPkg::Lock::Timeout=300"]
    run("apt-get", "install", *options, *missing, env={"DEBIAN_FRONTEND": "noninteractive"})


def promtool() -> None:
    """conda-forge has none. Debian's package is only unpacked, since installing it would start a server."""
    if installed("promtool"):
        return
    if not installed("apt-get"):
        raise LaunchError("Cannot fetch promtool, because apt-get is missing. Put promtool on PATH.")
    say("Fetching promtool from Debian.")
    if not succeeds("apt-cache", "show", "prometheus"):
        run("apt-get", "update")
    # Releases after Debian 12 have it in a package of its own.
    package = "promtool" if run("apt-cache", "search", "--names-only", "^promtool$") else "prometheus"
    UNPACKED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=UNPACKED) as folder:
        run("env", "--chdir", folder, "apt-get", "download", package)
        run("dpkg-deb", "--extract", next(Path(folder).glob("*.deb")), folder)
        shutil.move(Path(folder, "usr/bin/promtool"), UNPACKED / "promtool")


def browser() -> None:
    from_debian({"chromium": "chromium"})


def proxy() -> None:
    """This package has the program alone, and starts no server."""
    from_debian({"tinyproxy": "tinyproxy-bin"})


def seaweedfs() -> None:
    """Install the S3 server of the tests. Their processes may all ask for it at once."""
    if not installed("weed"):
        with exclusive():
            from_conda({"weed": "seaweedfs"}, any_version=True)


def postgres() -> Path:
    """Return the folder of PostgreSQL's programs: Debian's if the machine has them, or else conda-forge's."""
    if found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return found[-1].parent
    if not (TOOLS / "bin/initdb").exists():
        with exclusive():
            from_conda({"initdb": "postgresql"}, any_version=False)
    return TOOLS / "bin"


def clients() -> None:
    """Install what tests call. Few of them need Prometheus, so its absence stops no cluster."""
    from_conda(CLIENTS, any_version=True)
    try:
        from_conda({"prometheus": "prometheus"}, any_version=True)
        promtool()
    except LaunchError as error:
        say(f"{error}\nGoing on without Prometheus or promtool.")
