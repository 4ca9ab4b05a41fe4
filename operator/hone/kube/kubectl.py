"""Gives the kubectl command for each step that a message suggests, so that a user needs nothing else.

A message names a `hone` command, which also travels beside it in `status.commands`. What kubectl needs is added as a
status or an Event goes to the API server, and taken off as a resource is read. So the reconcilers and `hone` itself
see the same messages on a cluster as in a folder.
"""

import json
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from hone.api import names
from hone.api.base import MESSAGE_LENGTH
from hone.api.kinds import KINDS
from hone.api.names import Object
from hone.engine.targets.write_journal import revert_command

_HEADING = "\nWith kubectl:\n"
_GAP = " […] "
_ME = """$(kubectl auth whoami -o go-template='{{printf "%q" .status.userInfo.username}}')"""


def added(obj: Object) -> Object:
    """Return the resource with the kubectl commands in each message of its status."""
    return _reworded(obj, lambda message: explained(message, obj, MESSAGE_LENGTH))


def removed(obj: Object) -> Object:
    """Return the resource as it was before `added`."""
    return _reworded(obj, lambda message: message.rpartition(_HEADING)[0] or message)


def explained(message: str, obj: Object, limit: int) -> str:
    """Follow a message about the resource with the commands for its steps, if they fit in half the limit."""
    lines = dict.fromkeys(line for cue, commands in _steps(obj) if cue in message for line in commands)
    block = _HEADING + "\n".join(lines)
    # An agent's output may imitate the heading. With a second one after it, `removed` still takes off only Hone's.
    if not (lines or _HEADING in message) or len(block) > limit // 2:
        return message
    if (room := limit - len(block)) < len(message):
        # The start has the cause, and the end the way out.
        half = (room - len(_GAP)) // 2
        message = message[:half] + _GAP + message[-half:]
    return message + block


def _reworded(obj: Object, reword: Callable[[str], str]) -> Object:
    def part(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(part, value))
        return value | {"message": reword(value["message"])} if "message" in value else value

    if obj.get("kind") not in KINDS or "status" not in obj:
        return obj
    status = obj["status"]
    return obj | {"status": status | {name: part(status[name]) for name in ("conditions", "live") if name in status}}


def _steps(obj: Object) -> Iterator[tuple[str, list[str]]]:
    """Yield the words by which a message may suggest a step, each with the commands that take it."""
    name, namespace, status = obj["metadata"]["name"], obj["metadata"]["namespace"], obj.get("status", {})
    suggested = list(status.get("commands", []))
    if obj["kind"] == names.ACTIVATION:
        # A live verdict has no commands of its own. It suggests the revert, or quotes its replay's message.
        replay = status.get("live", {}).get("run")
        suggested += [revert_command(name, namespace), *([f"hone resume {replay} -n {namespace}"] if replay else [])]
    for command in suggested:
        yield command, _equivalent(command, obj)
    if obj["kind"] == names.PROPOSAL:
        yield f"create an Activation with spec.proposal: {name}", [_activation(namespace, f"{name}-", proposal=name)]
    if obj["kind"] in (names.RUN, names.SCHEDULE):
        yield "set spec.suspend to false", [_patch(obj["kind"], name, namespace, """'{"spec":{"suspend":false}}'""")]


def _equivalent(command: str, obj: Object) -> list[str]:
    """The kubectl commands that do what a `hone` command does. There are none for one that reads the store."""
    namespace = obj["metadata"]["namespace"]
    match command.removesuffix(f" -n {namespace}").split():
        case ["hone", "show", name] if obj["kind"] == names.PROPOSAL:
            return _review(obj)
        case ["hone", "show", name]:
            return [f"kubectl describe {name if '/' in name else f'proposal/{name}'} -n {namespace}"]
        case ["hone", "get", kind]:
            return [f"kubectl get {kind} -n {namespace}"]
        case ["hone", "delete", "run", name]:
            return [f"kubectl delete improvementrun {name} -n {namespace}"]
        case ["hone", "resume", name]:
            so_far = f"$(kubectl get improvementrun {name} -n {namespace} -o jsonpath='{{.spec.resumes}}')"
            return [_patch(names.RUN, name, namespace, f"""'{{"spec":{{"resumes":'$(({so_far} + 1))'}}}}'""")]
        case ["hone", "revert" | "abort", name]:
            return [_activation(namespace, "revert-", revert=name)]
        case ["hone", "promote", _]:
            return [_activation(namespace, "promote-", proposal=obj["spec"]["proposal"], promote=True)]
    return []


def _review(proposal: Object) -> list[str]:
    """Read the diff, then approve the digest that it belongs to. A stale Proposal can only be read."""
    name, namespace, status = proposal["metadata"]["name"], proposal["metadata"]["namespace"], proposal["status"]
    get = f"kubectl get proposal {name} -n {namespace} -o jsonpath="
    read = get + "'{.spec.sealed.diff}'"
    if "wholeDiff" in status:
        # kubectl gives one object by itself, and several as a list.
        texts = "'{.spec.text}{range .items[*]}{.spec.text}{end}'"
        read = f"kubectl get -n {namespace} $({get}'{{.status.wholeDiff.parts[*]}}') -o jsonpath={texts}"
    if any((each["type"], each["status"]) == ("Stale", "True") for each in status.get("conditions", [])):
        return [read]
    # A merge patch would keep the last reviewer's comment.
    review = f'"decision":"approve","digest":"{proposal["spec"]["digest"]}","comment":null,"reviewer":'
    return [read, _patch(names.PROPOSAL, name, namespace, f"""'{{"spec":{{"review":{{{review}'"{_ME}"'}}}}}}'""")]


def _patch(kind: str, name: str, namespace: str, quoted: str) -> str:
    return f"kubectl patch {kind.lower()} {name} -n {namespace} --type merge -p {quoted}"


def _activation(namespace: str, prefix: str, **spec: str | bool) -> str:
    manifest = json.dumps(names.activation({"generateName": prefix}, **spec), separators=(",", ":"))
    return f"echo {shlex.quote(manifest)} | kubectl create -n {namespace} -f -"
