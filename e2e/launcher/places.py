"""Where the launcher keeps things. The state ends with the cluster; the cache outlives it."""

import os
import tempfile
from pathlib import Path

STATE = Path(os.environ.get("HONE_CLUSTER_DIR") or Path(tempfile.gettempdir(), "hone-cluster")).resolve()
KUBECONFIG = STATE / "admin.conf"
LOGS = STATE / "logs"
BUILD_LOG = LOGS / "build.log"
"""The output of the latest build of an image."""
AUDIT_LOG = LOGS / "audit.jsonl"
"""Every write that the operator makes. Only the bare node keeps it."""
AUDITED_IN_FULL = tuple(f"chaos-{number}" for number in range(40))
"""In these namespaces the log has everybody's writes to ConfigMaps, Deployments and Hone's resources, in full."""

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "hone"
TOOLS = CACHE / "tools"
UNPACKED = CACHE / "unpacked"
"""Programs taken out of Debian's packages."""
