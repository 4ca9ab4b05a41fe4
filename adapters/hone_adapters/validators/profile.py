"""Checks that settings can be read, and that Claude Code's settings for permissions have the right shape."""

from collections.abc import Iterator

from hone.profiles.checks import Change, Fault, Widening
from hone_adapters.formats import documents, settings, tool_rules
from hone_adapters.formats.nodes import Node
from hone_adapters.formats.text import numbered
from hone_adapters.validators import access, code, fields, handlers
from hone_adapters.validators.access import Access
from hone_adapters.validators.fields import OBJECT, SWITCH, TEXT, TEXTS, shown
from hone_adapters.validators.references import References

_GRANTING_LISTS = (
    *("permissions.additionalDirectories", "enabledMcpjsonServers", "allowedHttpHookUrls", "httpHookAllowedEnvVars"),
    *("sandbox.excludedCommands", "sandbox.filesystem.allowWrite", "sandbox.filesystem.allowRead", "autoMode.allow"),
    *("sandbox.network.allowedDomains", "sandbox.network.allowUnixSockets", "sandbox.network.allowMachLookup"),
)
_LIMITING_LISTS = (
    *("disabledMcpjsonServers", "autoMode.soft_deny", "autoMode.hard_deny"),
    *("sandbox.filesystem.denyWrite", "sandbox.filesystem.denyRead", "sandbox.network.deniedDomains"),
)
_GRANTING_SWITCHES = (
    *("enableAllProjectMcpServers", "disableAllHooks", "skipDangerousModePermissionPrompt", "skipAutoPermissionPrompt"),
    *("sandbox.filesystem.disabled", "sandbox.enableWeakerNestedSandbox", "sandbox.enableWeakerNetworkIsolation"),
    *("sandbox.network.allowAllUnixSockets", "sandbox.network.allowLocalBinding", "sandbox.allowAppleEvents"),
)
_LIMITING_VALUES = {
    "permissions.disableBypassPermissionsMode": "disable",
    "permissions.disableAutoMode": "disable",
    "disableAutoMode": "disable",
    "disableSkillShellExecution": True,
    "sandbox.enabled": True,
    "sandbox.failIfUnavailable": True,
    "sandbox.network.strictAllowlist": True,
    "sandbox.allowUnsandboxedCommands": False,
    "sandbox.autoAllowBashIfSandboxed": False,
}
_KINDS = {
    "model": TEXT,
    "permissions.defaultMode": fields.one_of(*settings.MODES),
    **dict.fromkeys(("permissions", "env", "sandbox", "statusLine", "enabledPlugins"), OBJECT),
    **dict.fromkeys((*_GRANTING_LISTS, *_LIMITING_LISTS, *(f"permissions.{n}" for n in settings.RULE_LISTS)), TEXTS),
    **dict.fromkeys(_GRANTING_SWITCHES, SWITCH),
    **{name: fields.one_of(value) if isinstance(value, str) else SWITCH for name, value in _LIMITING_VALUES.items()},
}
_PERMISSIONS = [name.partition(".")[2] for name in _KINDS if name.startswith("permissions.")]


def validate(change: Change) -> Iterator[Fault | Widening]:
    references = References(change)
    for key, text in change.texts().items():
        if _is_settings(key):
            yield from fields.or_unreadable(key, _faults(key, text, references))
        elif key.lower() == "model":
            yield from _model(key, text)
        elif key in change.edited:
            yield from code.syntax(key, text)
    yield from access.widened(change, _access)


def _is_settings(key: str) -> bool:
    return documents.ends(key, documents.JSON + documents.YAML + documents.TOML)


def _model(key: str, text: str) -> Iterator[Fault]:
    filled = [number for number, line in numbered(text) if line.strip()]
    if len(filled) != 1:
        yield Fault(
            key, filled[1] if filled else 1, "It does not name one model.", "Write the name alone, on one line."
        )


def _faults(key: str, text: str, references: References) -> Iterator[Fault]:
    document = documents.read(key, text)
    if not isinstance(document.value, dict | None):
        yield Fault(key, document.line, "The settings are not an object.", "Give each setting a name.")
    yield from fields.repeated(key, document)
    yield from fields.repeated(key, document.at("permissions"))
    yield from fields.mistyped(key, document, "the settings", _KINDS)
    for name, node in document.at("permissions").members().items():
        # A misspelt deny would be ignored in silence.
        if name not in _PERMISSIONS and (remedy := fields.meant(name, _PERMISSIONS, "")):
            yield Fault(key, node.line, f"There is no setting {shown('permissions.' + name)}.", remedy)
    for kind in settings.RULE_LISTS:
        for rule in settings.rules(document, kind):
            if not tool_rules.is_rule(rule.text):
                yield Fault(key, rule.line, f"{shown(rule.text)} is not a rule.", "Write Tool or Tool(pattern).")
    yield from handlers.faults(key, document.at("hooks"), references)
    for command in settings.commands(document).values():
        yield from references.command_faults(key, command.line, command.text)


def _access(key: str, text: str) -> Iterator[Access]:
    document = documents.read(key, text) if _is_settings(key) else Node()
    yield access.mode("permissions.defaultMode", document.at("permissions", "defaultMode"))
    for rule in settings.rules(document, "allow"):
        yield access.rule("permissions.allow", rule)
    for rule in settings.rules(document, "ask"):
        yield access.rule("permissions.ask", rule, limit=True, also=("permissions.deny",))
    for rule in settings.rules(document, "deny"):
        yield access.rule("permissions.deny", rule, limit=True)
    yield from _switched(document)
    yield from handlers.granted(document.at("hooks"))
    for name, node in settings.commands(document).items():
        yield Access(f"the command {shown(node.text, 200)} in {name}", node.line, detail=access.digest(node.text))
    # A variable can send the agent's calls elsewhere, or load code into it.
    for name, node in document.at("env").members().items():
        yield Access(f"another value for the variable {shown(name)}", node.line, detail=access.digest(node.value))
    for name, node in document.at("enabledPlugins").members().items():
        if node.value:
            yield Access(f"the plug-in {shown(name)}", node.line)


def _switched(document: Node) -> Iterator[Access]:
    for name in _GRANTING_LISTS + _LIMITING_LISTS:
        for each in settings.at(document, name).elements():
            limit = name in _LIMITING_LISTS
            yield Access(f"{shown(each.text, 200)} in {name}", each.line, limit, detail=access.digest(each.value))
    for name, value in (dict.fromkeys(_GRANTING_SWITCHES, True) | _LIMITING_VALUES).items():
        if (node := settings.at(document, name)).value == value:
            yield Access(f"{name}: {str(value).lower()}", node.line, limit=name in _LIMITING_VALUES)
