"""Finds the numbers in a text, as people and LaTeX write them. The text must be `answers.plain`."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

import regex

ARITHMETIC = Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
"""A decimal context that never raises, even for an output that has a million digits or divides by zero."""

LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}]"
"""A letter of a script that puts spaces around words. A number may touch a Chinese character and still be one."""

SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
_SIGNS_OF_SCALE = {
    "k": 3,
    "m": 6,
    "b": 9,
    "bn": 9,
    "百": 2,
    "千": 3,
    "万": 4,
    "萬": 4,
    "亿": 8,
    "億": 8,
    "만": 4,
    "억": 8,
}
_SCALE_WORDS = "|".join(SCALES)
_CURRENCY = r"(?:\\?\p{Sc}|(?:US\$|USD|EUR|GBP|JPY|CNY|INR|CHF|Rs\.?))"
_GROUP = r"(?:,(?:\\!)?|\{,\}|\\[, ]|[ '])"
_EXPONENT = r"(?:\^[{(]?(?P<exponent>[-+]?\d{1,4})(?![\d.]\d)[})]?|(?P<exponent>⁻?[⁰¹²³⁴-⁹]{1,4}))"
_NUMBER = regex.compile(
    rf"""
    (?=[-+.\d\\√\p{{No}}\p{{Sc}}负負]|\b(?:[UEGJCIR]|[Nn]eg|[Mm]in))
    (?:
        (?<!{LETTER}|[\d)%}}-]|\d\ (?=m)) (?P<sign>[-+负負]|(?i:negative|minus)\ ) (?:(?P<currency>{_CURRENCY})\ ?)?
      | (?P<currency>{_CURRENCY})\ ? \K (?P<sign>-)?
      | (?<!{LETTER}|\d|[\w}})][_^][{{(]?-?|{LETTER}\.(?=\d))
    )
    (?:
        # A date, a time, a version or a root has digits, and is no number that can be compared.
        (?P<other> \d{{1,4}}(?P<by>[-/])\d\d?(?P=by)\d{{1,4}}(?!\d) | \d++(?::\d++)++
          | (?!\d{{1,3}}(?:\.\d{{3}})++(?![.]?\d))\d++(?:\.\d++){{2,}}+ | \d++(?:,\d\d?(?!\d)){{2,}}+(?!,?\d)
          | \d*+\ ?(?:\\sqrt|√)\{{?\d++\}}? | \d++\ ?(?:\\pi|π)(?:/\d++)? )
      | (?:(?P<whole>\d++)\ ?)? \\[dt]?frac
        (?: \{{(?P<over>-?\d++(?:\.\d++)?)\}}\{{(?P<under>\d++(?:\.\d++)?)\}} | (?P<over>\d)(?P<under>\d)
          | (?P<other>(?P<braces>\{{(?:[^{{}}]{{1,80}}+|\{{[^{{}}]{{0,80}}+\}}){{1,8}}+\}})(?&braces)) )
      | (?:(?P<whole>\d++)\ ?)? (?P<vulgar>[¼-¾⅐-⅞])
      | (?:(?P<whole>\d++)\ (?=\d\d?[/\u2044]))? (?P<over>\d++(?:\.\d++)?)[/\u2044](?P<under>\d++(?:\.\d++)?)
      | (?: (?P<continental>[1-9]\d{{0,2}}(?:(?:[.\ ]\d{{3}})++,\d++|(?:\.\d{{3}}){{2,}}+)|0,\d++|\d++,\d\d?)(?!,?\d)
          | (?P<digits>\d{{1,3}}(?:(?:,\d\d(?=,))*+(?:{_GROUP}\d{{3}}(?!\d))++)(?:\.\d++)?
              |\d++(?:\.\d++)?|(?<![\w.])\.\d++) )
        (?: [eE](?P<tens>[-+]?\d{{1,4}})(?!\d) | (?P<times>\ ?(?:[x\u00d7*·]|\\times|\\cdot)\ ?10)?{_EXPONENT} )?
    )
    (?: \ (?P<scale>(?ai:{_SCALE_WORDS}))s?\b | (?P<scale>k|bn|(?(currency)[KMBm]|(?!)))\b
      | (?P<scale>[百千万萬亿億만억])(?![米克瓦卡帕]) ){{0,2}}
    (?=(?P<percent>\ ?(?:\\?%|(?i:per\ ?cent)\b))?)
    """,
    regex.VERBOSE,
)
_LONGEST_SPELLING = 40


@dataclass(frozen=True)
class Number:
    start: int
    end: int
    """Where it ends: after a word such as "million", but before a unit or a percent sign."""
    value: Decimal | None
    """Its value, or None for what only looks like a number, such as a date."""
    percent: bool = False
    decimal_comma: bool = False


def find(text: str) -> Iterator[Number]:
    """Yield the numbers in a text, skipping digits that belong to a name or a unit, as in CO2 and m^2."""
    for found in _NUMBER.finditer(text):
        value = None if found["other"] else _value(found)
        yield Number(*found.span(), value, bool(found["percent"]), bool(found["continental"]))


def spelling(number: Number, text: str) -> str:
    """Return a number's canonical spelling. One with leading zeros is a code, and stays as it is."""
    written = text[number.start : number.end]
    if number.value is None or (written[0] == "0" and written[1:2].isdecimal()) or len(written) > _LONGEST_SPELLING:
        return written
    value = ARITHMETIC.plus(number.value).normalize(ARITHMETIC)
    return f"{value:f}" if abs(value.adjusted()) < _LONGEST_SPELLING else str(value)


def respelt(text: str) -> str:
    """Rewrite each number in the text in its canonical spelling."""
    pieces, position = [], 0
    for number in find(text):
        pieces += [text[position : number.start], spelling(number, text)]
        position = number.end
    return "".join(pieces) + text[position:]


def _value(found: regex.Match[str]) -> Decimal | None:
    if found[0].isdecimal() and not found["sign"]:
        return Decimal(found[0])
    with localcontext(ARITHMETIC):
        if found["digits"]:
            value = Decimal(regex.sub(r"[^\d.]", "", found["digits"]))
        elif found["continental"]:
            value = Decimal(regex.sub(r"[. ]", "", found["continental"]).replace(",", "."))
        else:
            vulgar = unicodedata.normalize("NFKC", found["vulgar"] or "").split("\u2044")
            over, under = map(Decimal, vulgar if found["vulgar"] else (found["over"], found["under"]))
            value = (Decimal(found["whole"] or 0) * under + over) / under
        if found["exponent"]:
            exponent = int(unicodedata.normalize("NFKC", found["exponent"]).replace("\u2212", "-"))
            value = value.scaleb(exponent) if found["times"] else value**exponent
        scales = (SCALES.get(each.lower()) or _SIGNS_OF_SCALE[each.lower()] for each in found.captures("scale"))
        if tens := int(found["tens"] or 0) + sum(scales):
            value = value.scaleb(tens)
    if not value.is_finite():
        return None
    return value.copy_negate() if found["sign"] not in (None, "+") else value
