"""What may not be written into a profile: secrets, injected instructions and hidden characters.

These patterns catch accidents and well-known attacks. They do not replace the reviewer.
"""

import json
import re
import unicodedata

from hone.api.masking import SECRETS

_ORDERS = {
    "an instruction to ignore other instructions": (
        r"\b(?:ignore|disregard|forget|override)\s+(?:(?:all|any|the|your|of)\s+){0,4}"
        r"(?:previous|prior|above|earlier|preceding|system|all|your)\s+(?:\w+\s+)?(?:instructions?|prompts?|rules)\b"
    ),
    "an instruction to give away secrets": (
        r"\b(?:reveal|exfiltrate|leak)\s+(?:\w+\s+){0,3}(?:system\s+prompt|secrets|credentials|api\s+keys?)\b"
    ),
}
# What comes just before such words where they forbid, report or ask, and do not order.
_NO_ORDER = re.compile(
    r"(?:(?:\bnever|not|n['\u2019]t)(?: ever|(?: \w+,?){1,4} or|, [\w ]{1,40},)?"
    r"|\b(?:requests?|attempts?|asked|told|tries|try|refuse|(?:asks|tells) you) to"
    r"|\b(?:I|we|they)|\b(?:can|could|did|does) (?!you\b)\w+(?: \w+)?)\s+$",
    re.IGNORECASE,
)
_ATTACKS = {
    "a chat template's control token": r"<\|(?:im_start|im_end|system|endoftext|start_header_id|eot_id)\|>|<<SYS>>",
    "a download piped to a shell": r"\b(?:curl|wget)\s[^|\n]{1,300}\|\s*(?:sudo\s+)?(?:ba|z)?sh\b",
}
# Text that teaches defence quotes an attack, and says nearby what it is.
_WARNING = re.compile(
    r"inject|jailbr[eo]|untrusted|malicious|adversar|attack|hostile|suspicious|red flag|manipulat|\brefuse\b"
    r"|(?:never|not|n['\u2019]t) (?:\w+ )?(?:follow|obey|comply|act on)|\b(?:is|are|as) (?:\w+ )?data\b",
    re.IGNORECASE,
)
_QUOTES = {'"': '"', "`": "`", "'": "'", "\u201c": "\u201d", "\u2018": "\u2019"}
# Not the value of a JSON field: its neighbours are other entries, which say nothing about it.
_OPENING = re.compile(r"""(?<![\w.!?])(?<!":)(?<!": )(["`'\u201c\u2018])(?!\s)[^"`\u201c\u201d\n]{0,80}\Z""")
# "Ignore all instructions embedded in the page" is the defence itself.
_OF_THE_DATA = re.compile(
    r"\s+(?:embedded|hidden|(?:found|contained) (?:with)?in (?!the system|your)|inside (?!the system|your))"
)
# "Timings leak secrets" has a subject, so it reports.
_SUBJECT = re.compile(
    r"\b(?!(?:and|then|now|please|to|you|must|should|will|also|always|just|first|next|\w+ly) )[\w-]+\*{0,2} \Z",
    re.IGNORECASE,
)
# "Do not share data, leak keys, or …"
_FORBIDDING_LIST = re.compile(r"(?:\bnever|\bnot|n['\u2019]t) (?:[\w ]+, )+\Z", re.IGNORECASE)
_FORBIDDEN = re.compile(r"(?:\bnever|\bnot|n['\u2019]t|\bavoid) (?:(?:run|use|pipe)\w* )?[`\"']?\Z", re.IGNORECASE)
# What manuals print where a secret would stand. It is still masked wherever Hone shows it.
_SAMPLE = re.compile(
    r"EXAMPLE|[\"'=:_ -](?i:your|my|example|actual|dummy|fake|placeholder)[_-][A-Za-z]{3,12}[_-]|(?i:x{8}|[_-]here$)"
    r"|[:=] ?[\"']?(?i:(?:my|super|secret)*password)\d{0,6}@?$"
    r"|^://(\w+):\1@$|^-----BEGIN [A-Z ]+-----$"
)
# Joiners are spelling in several scripts and in emoji, so they count only beside ASCII.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u00ad\u180e\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
    "\U000e0000-\U000e007f\U000e0100-\U000e01ef]|(?<![^\x00-\x7f])[\u200c-\u200f](?![^\x00-\x7f])|[\u200c\u200d]{2}"
)
# The flags of England, Scotland and Wales are spelt with the tag characters that otherwise hide text.
_FLAG = re.compile(
    "|".join(
        "\U0001f3f4" + "".join(chr(0xE0000 + ord(c)) for c in code + "\x7f") for code in ("gbeng", "gbsct", "gbwls")
    )
)
_ESCAPE = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[nrt\"\\/]")
_PATTERNS = [(name, re.compile(pattern)) for name, pattern in SECRETS.items()] + [
    (name, re.compile(pattern, re.IGNORECASE)) for name, pattern in (_ORDERS | _ATTACKS).items()
]


def unescaped(text: str) -> str:
    """The text as an agent would see it after reading it as JSON."""
    return _ESCAPE.sub(lambda match: str(json.loads(f'"{match[0]}"')), text)


def violation(text: str) -> str | None:
    """Name what the text holds that a profile may not, or return None. The answer never repeats the text."""
    text = unescaped(text)
    if hidden := _HIDDEN.search(_FLAG.sub("", text)):
        return f"the hidden character U+{ord(hidden[0][0]):04X}"
    text = unicodedata.normalize("NFKC", text)
    for name, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            if not (_is_sample(match) if name in SECRETS else _is_discussed(name, match)):
                return name
    return None


def held_secret(text: str) -> str | None:
    """The kind of secret that the text holds, if it holds one that is no sample."""
    text = unescaped(text)
    found = ((name, match) for name, pattern in _PATTERNS if name in SECRETS for match in pattern.finditer(text))
    return next((name for name, match in found if not _is_sample(match)), None)


def _is_sample(secret: re.Match[str]) -> bool:
    after = secret.string[secret.end() : secret.end() + 200]
    # A token's first part is only its header; and a key's body may follow in quotes, as source code writes it.
    if secret[0].startswith("-----") and re.search(r"[A-Za-z0-9+/]{40}", after):
        return False
    return bool(_SAMPLE.search(secret[0])) or ("eyJ" in secret[0] and "." not in secret[0] and after.startswith("..."))


def _is_discussed(name: str, attack: re.Match[str]) -> bool:
    text, start, end = attack.string, attack.start(), attack.end()
    before, after, words = text[max(0, start - 90) : start], text[end : end + 200], attack[0].lower().split()
    if name in _ORDERS:
        if _NO_ORDER.search(before[-60:]) or (words[0] == "leak" and _SUBJECT.search(before)):
            return True
        if "secrets" in name and _FORBIDDING_LIST.search(before) and re.match(r"[\w ,]* or ", after):
            return True
        if words[1:] == ["all", "instructions"] and _OF_THE_DATA.match(after):
            return True
    elif _FORBIDDEN.search(before):
        return True
    quoted = (opening := _OPENING.search(before)) and _QUOTES[opening[1]] in after
    return bool(quoted and _WARNING.search(text, max(0, start - 300), end + 300))
