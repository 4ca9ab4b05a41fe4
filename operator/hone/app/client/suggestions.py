"""The commands that a resource's messages may name, which a client shows with the user's own options."""

from hone.api import names
from hone.api.names import Object
from hone.engine.targets.write_journal import revert_command


def suggested(obj: Object) -> list[str]:
    """List the commands that a resource may suggest. The usual ones are added to the incomplete `status.commands`."""
    name, namespace, status = obj["metadata"]["name"], obj["metadata"]["namespace"], obj.get("status", {})
    usual = [f"hone show {status.get('proposal', name)}", f"hone resume {name} -n {namespace}"]
    return [
        *status.get("commands", []),
        *([revert_command(name, namespace)] if obj["kind"] == names.ACTIVATION else usual),
    ]
