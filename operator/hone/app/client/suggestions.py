"""The commands that a resource's messages may name, which a client shows with the user's own options."""

from hone.api import names
from hone.api.names import Object
from hone.engine.targets.write_journal import revert_command


def suggested(obj: Object) -> list[str]:
    """`status.commands` covers only the Ready message, and Hone 0.1.0 did not write it, so the usual ones are added."""
    name, namespace, status = obj["metadata"]["name"], obj["metadata"]["namespace"], obj.get("status", {})
    usual = [f"hone show {status.get('proposal', name)}", f"hone resume {name} -n {namespace}"]
    return [
        *status.get("commands", []),
        *([revert_command(name, namespace)] if obj["kind"] == names.ACTIVATION else usual),
    ]
