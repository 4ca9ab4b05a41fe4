"""SPDX licence expressions, and the few licence texts that can be told by their words."""

import re
from collections.abc import Collection
from typing import NamedTuple

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression


class _Text(NamedTuple):
    identifier: str
    start: str
    end: str
    words: int


_BSD = "redistribution and use in source and binary forms", "of the possibility of such damage"
_ISC = "permission to use copy modify and or distribute this software", "performance of this software"
_APACHE = "terms and conditions for use reproduction and distribution"
_TEXTS = (
    _Text("MIT", "permission is hereby granted free of charge", "other dealings in the software", 163),
    _Text("Apache-2.0", _APACHE, "such warranty or additional liability", 1402),
    _Text("Apache-2.0", _APACHE, "end of terms and conditions", 1407),
    _Text("Apache-2.0", _APACHE, "limitations under the license", 1580),
    _Text("BSD-2-Clause", *_BSD, 183),
    _Text("BSD-3-Clause", *_BSD, 214),
    _Text("ISC", *_ISC, 112),
    _Text("0BSD", *_ISC, 98),
    _Text("CC0-1.0", "creative commons legal code cc universal", "or use of the work", 1077),
)
_HEADING = re.compile(
    r"\W*(?:(?:copyright|\(c\)|©).{0,150}|all rights reserved|version [\d.]+, \w+ \d+|https?://\S+"
    r"|(?:the )?(?:mit|isc|apache|bsd[ -][\w-]+|0bsd)? ?licen[cs]e(?: \(\w+\))?)?\W*",
    re.IGNORECASE,
)
_LICENCE = re.compile(r"(?!AND |OR )([^\s()]+)(?: WITH [^\s()]+)?(?=[ )]|$)|AND |OR ")


def expression(text: str) -> str | None:
    """Return an SPDX expression in its canonical spelling, or None if the text is not one."""
    try:
        return str(canonicalize_license_expression(text)) if len(text) <= 256 else None
    except InvalidLicenseExpression:
        return None


def permits(allowed: Collection[str], valid: str) -> bool:
    """Whether a valid expression can be met with the allowed licences. An exception only adds to what they permit."""
    rest = _LICENCE.sub(lambda each: each[0] if not each[1] else "01"[each[0] in allowed or each[1] in allowed], valid)
    rest = f"({rest})"
    while inner := re.search(r"\(([^()]*)\)", rest):
        met = any("0" not in choice for choice in inner[1].split("OR"))
        rest = rest[: inner.start()] + "01"[met] + rest[inner.end() :]
    return rest == "1"


def recognised(text: str) -> str | None:
    """Identify a licence text by its first words, last words and length, so that any added term makes it unknown."""
    if re.search(r"non-?commercial", text, re.IGNORECASE):
        return None
    lines = text.strip().splitlines()
    start = next((n for n, line in enumerate(lines) if not _HEADING.fullmatch(line[:300])), len(lines))
    words = re.findall(r"[a-z]+", " ".join(lines[start:]).lower())
    body = " ".join(words)
    for known in _TEXTS:
        # Holders put their own names into the BSD text, and into Apache's appendix.
        slack = 8 if known.words > 170 else 2
        if body.startswith(known.start) and body.endswith(known.end) and abs(len(words) - known.words) <= slack:
            return known.identifier
    return None
