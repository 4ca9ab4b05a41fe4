"""The commands that a resource's messages may name, which a client shows with the user's own options."""

from hone.api import names
from hone.api.names import Object
from hone.engine.targets.write_journal import revert_command
from hone.wire import limits

_LABEL = "kubectl label"
"""Any condition, and a live measurement, may quote the refusal of an object that is not labelled."""


def suggested(obj: Object) -> list[str]:
    """List the commands that a resource may suggest, or their first words.

    `status.commands` has only those of the Ready condition, and the first release did not write it.
    """
    name, namespace, status = obj["metadata"]["name"], obj["metadata"]["namespace"], obj.get("status", {})
    commands = [_LABEL, *(each for each in status.get("commands", []) if not each.startswith(_LABEL))]
    if obj["kind"] != names.ACTIVATION:
        return [*commands, f"hone show {status.get('proposal', name)}", f"hone resume {name} -n {namespace}"]
    if status.get("outcome") == "already-applied" and "reasonCode" not in status:
        # The first release wrote this message, which may name another Activation's revert.
        return [*commands, "hone revert"]
    if replay := status.get("live", {}).get("run"):
        # If the replay fails, the live measurement quotes its message.
        commands += [f"hone resume {replay} -n {namespace}", f"hone upload FILE -n {namespace}", limits.FREE_ROOM]
    return [*commands, revert_command(name, namespace)]
