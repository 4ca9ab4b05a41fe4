"""The kinds, labels and annotations that Hone uses."""

import base64
from typing import Any, TypeAlias

from hone.api.errors import NotLabelled
from hone.wire.canonical import short

Object: TypeAlias = dict[str, Any]

GROUP = "hone.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

RUN = "ImprovementRun"
CANDIDATE = "Candidate"
PROPOSAL = "Proposal"
DIFF_PART = "DiffPart"
ACTIVATION = "Activation"
SCHEDULE = "ImprovementSchedule"
CONFIG_MAP = "ConfigMap"
SECRET = "Secret"
POD = "Pod"
SERVICE_ACCOUNT = "ServiceAccount"
ROLLOUT = "Rollout"
DEPLOYMENT = "Deployment"
SERVICE = "Service"
NETWORK_POLICY = "NetworkPolicy"
AUTOSCALER = "HorizontalPodAutoscaler"

# Labels by which an owner consents.
TARGET = "hone.dev/target"
SOURCE = "hone.dev/source"
SANDBOX = "hone.dev/sandbox"
ENDPOINT = "hone.dev/endpoint"
RESTART = "hone.dev/restart"
CANARY = "hone.dev/canary"
RECONSIDER = "hone.dev/reconsider"

# Labels on what Hone makes.
RUN_NAME = "hone.dev/run"
RUN_UID = "hone.dev/run-uid"
SCHEDULE_NAME = "hone.dev/schedule"
LANE = "hone.dev/lane"
BACKUP_OF = "hone.dev/backup-of"
ONE_OFF = "hone.dev/one-off"
WRITER = "hone.dev/activation-uid"
WRITE_STATE = "hone.dev/write"
CANARY_OF = "hone.dev/canary-of"
COPY = "hone.dev/copy"

# Annotations.
INTENT = "hone.dev/intent"
IDEMPOTENCY_KEY = "hone.dev/idempotency-key"
FENCED = "hone.dev/fenced-version"
REVERT_COMMAND = "hone.dev/revert"
FOLDER = "hone.dev/folder"
CANDIDATE_FOLDER = "hone.dev/candidate-folder"
COPY_OF = "hone.dev/copy-of"
NOTES = "hone.dev/notes"
AUTHOR = "hone.dev/author"
STARTED = "hone.dev/started"
OPERATOR = "hone.dev/operator"

# The condition of a run whose data retention has removed.
EXPIRED = "Expired"
# The condition of a Proposal whose run the store does not offer.
EVIDENCE_LOST = "EvidenceLost"
# The reason of a failed run that can be resumed.
GAVE_UP = "GaveUp"
# The reason of an Activation whose write waits for the store.
WAITING_FOR_STORE = "WaitingForStore"


def child_name(run: str, digest: str) -> str:
    return f"{run}-{short(digest)}"


def label(obj: Object, name: str) -> str | None:
    return (obj["metadata"].get("labels") or {}).get(name)


def annotation(obj: Object, name: str) -> str | None:
    return (obj["metadata"].get("annotations") or {}).get(name)


def run_part(obj: Object) -> Object | None:
    """Return the part of an object whose `spec` is a run's: the run itself, or a schedule's template."""
    spec = obj.get("spec")
    part = spec.get("template") if obj["kind"] == SCHEDULE and isinstance(spec, dict) else obj
    usable = obj["kind"] in (RUN, SCHEDULE) and isinstance(part, dict) and isinstance(part.get("spec"), dict)
    return part if usable else None


def secret_text(secret: Object, key: str) -> str:
    """Decode one value of a Secret. It is empty if the key is absent."""
    return base64.b64decode((secret.get("data") or {}).get(key, "")).decode(errors="replace")


def unlabelled(obj: Object, name: str) -> NotLabelled | None:
    """Why Hone may not use the object in this way, or None if its owner has consented."""
    if label(obj, name) == "true":
        return None
    kind, meta = obj["kind"], obj["metadata"]
    use = {
        TARGET: "a target",
        SOURCE: "a source",
        SANDBOX: "open to sandboxes",
        ENDPOINT: "an endpoint",
        RESTART: "open to restarts",
        CANARY: "open to canaries",
    }[name]
    where = "" if meta["namespace"] == "default" else f" -n {meta['namespace']}"
    overwrite = "" if label(obj, name) is None else " --overwrite"
    command = f"kubectl label {kind.lower()} {meta['name']} {name}=true{where}{overwrite}"
    return NotLabelled(f'{kind} "{meta["name"]}" is not {use}. To allow it:', command)


def activation(metadata: Object, **spec: str | bool) -> Object:
    return {"apiVersion": API_VERSION, "kind": ACTIVATION, "metadata": metadata, "spec": spec}


def owner_reference(name: str, uid: str, kind: str = RUN) -> Object:
    return {"apiVersion": API_VERSION, "kind": kind, "name": name, "uid": uid, "controller": True}
