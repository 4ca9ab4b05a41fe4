"""What a secret looks like, and how it is kept out of all that Hone shows."""

import re

from hone.wire.canonical import Json

MASK = "[masked]"

# A token starts a word, or follows an escaped line break. Starting only there also keeps the search linear.
_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_STAND_IN = r"(?i:(?!your|example|changeme|x{3}|\*{3}|[$<{]|(?:pass|passwd|password|pwd|secret)@))"
SECRETS = {
    # Its body is whole lines of base64, so that prose after it is never hidden from a reviewer.
    "a private key": (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?>(?:(?>(?:\s++|\\[nr])*)(?:[A-Za-z0-9+/=]{40,}+"
        r"|[A-Za-z0-9+/=]++(?=[\r\n\\]|\s*-----END|$)|(?:Proc-Type|DEK-Info): [\w,-]+))*)"
    ),
    "an API key": _START + r"(?:sk-(?=[\w-]{0,80}\d)[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,})",
    "an AWS access key": _START + r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "an access token": _START + r"(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,})",
    "a JSON Web Token": _START + r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "a password in a URL": r"://[^\s/:@]{1,100}:" + _STAND_IN + r"[^\s/@]{3,200}@",
    "a bearer token": _START + r"(?i:bearer) " + _STAND_IN + r"(?=[\w.~+/-]{0,80}\d)[\w.~+/-]{24,}",
    "a credential": (
        r"(?i:api[_-]?key|secret(?:[_-]access)?(?:[_-]?key)?|password|token)(?:\\?[\"'])? {0,3}[:=] {0,3}(?:\\?[\"'])?"
        + _STAND_IN
        + r"(?=[\w+/-]{0,80}\d)(?=[\w+/-]{0,80}[A-Za-z])[\w+/-]{16,}"
    ),
}
_ANY_SECRET = re.compile("|".join(SECRETS.values()))
# Views also find a key that is glued to text in a script without spaces, to a name, or to an escape or a colour code.
_GLUED = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2})|(?<=[0-9\[]m)|(?<=\\[nrt]))"
_PREFIXED = [SECRETS[kind].removeprefix(_START) for kind in ("an API key", "an AWS access key", "an access token")]
_IN_VIEWS = re.compile(f"{_ANY_SECRET.pattern}|{_GLUED}(?:{'|'.join(_PREFIXED)})")
# Every secret holds one of these. Most texts hold none, and looking for them is many times quicker than the patterns.
_SIGNS = re.compile(r"key|secret|password|token|bearer |://|eyj|sk-|k_live_|aiza|hf_|a[ks]ia|gh._|_pat_|glpat-|xox")
# A run called "sk-support" has a Proposal whose name starts like a key. Words and Hone's suffixes are no key.
_RESOURCE_NAME = re.compile(r"sk(?>-(?:[a-z]{1,14}[0-9]{0,4}|[0-9]{1,4}|[a-z0-9]{5}|[0-9a-f]{12})\b){2,}-?")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-")
_LABEL = re.compile(r"(?:key|secret|password|token)\Z", re.IGNORECASE)


def _mask(secret: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]+", MASK, secret[0])


def masked(text: str) -> str:
    """The text without its secrets, in as many lines. Sealed diffs are computed again with it, so it may not change."""
    return _ANY_SECRET.sub(_mask, text) if _SIGNS.search(text.casefold()) else text


def shown(text: str) -> str:
    """The text as any view gives it: without its secrets, and with the names of resources intact.

    Call it before the text is escaped, wrapped or cut, since each can split a key so that no pattern finds it.
    """
    if not _SIGNS.search(text.casefold()):
        return text
    return _IN_VIEWS.sub(
        lambda found: found[0] if _RESOURCE_NAME.fullmatch(found[0]) and not _UUID.search(found[0]) else _mask(found),
        text,
    )


def shown_json(value: Json, field: str = "") -> Json:
    """Mask each text in a JSON value as `shown` does. Masking the serialised JSON could break its quotes."""
    match value:
        case dict():
            members: dict[str, Json] = {}
            for number, (name, member) in enumerate(value.items(), 1):
                safe = shown(str(name))
                members[f"{safe} {number}" if safe in members else safe] = shown_json(member, safe)
            return members
        case list() | tuple():
            return [shown_json(member, field) for member in value]
        case str():
            text = shown(value)
            # Some secrets are known only by the field that they stand in.
            return MASK if _LABEL.search(field) and shown(labelled := f"{field}: {text}") != labelled else text
    return value
