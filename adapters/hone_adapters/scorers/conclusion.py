"""Picks the one number that a text gives as its answer. No other can score, so listing numbers gains nothing."""

from collections import deque
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import regex

from hone_adapters.scorers import numbers
from hone_adapters.scorers.numbers import Number

# A conclusion comes last, and scoring runs in the operator, so only the end of a very long text is searched.
_TAIL = 20_000
_MARKED = regex.compile(
    r"""(?|
      \\boxed(?P<said>\{(?:[^{}]{1,200}+|\{(?:[^{}]{1,200}+|\{[^{}]{0,200}+\}){0,20}+\}){1,20}+\})
    | <answer>(?P<said>[^<]{1,200}+)</answer>
    | ^\#{4}[ ]*+(?P<said>[^\p{L}\n]++)$
    | (?:\banswer(?:[*\ ]*+[:=]|\ is\b:?)|答案[是为為:]:?|答えは)[\s*]*+(?!\d[.)]\ \p{L})
      (?P<said>(?:(?:about|approximately)\ )?(?:[^\p{L}\d\n]{0,6}+(?:\d|frac)|(?=\p{L}++\W*+$)).{0,200}?)
      (?=[.,;](?:\s(?!or\b)|$)|。|\ (?:because|since|as)\b|$)
    )""",
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
_RETRACTION = regex.compile(r"\b(?:wait|actually|correction)\b", regex.IGNORECASE)
_RESULT = regex.compile(r"[=≈]|\\approx|\b(?:is|equals|makes|gives)\b")
_BOLD = regex.compile(r"\*\*[^\p{L}\d*]{0,3}+\d[^*:\n]{0,40}+\*\*(?!:)")
_ASIDE = regex.compile(r"(?<!\\)\([^()\n]*+\)|(?<!\\)\[[^\[\]\n]*+\]|^[ \t*#]*+\d\d?[.)](?= \S)", regex.MULTILINE)
_MONTH = r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember|\.)?"
# What stands before a number that qualifies the answer, as in "5 per 100 km" and "COVID-19".
_QUALIFIES = regex.compile(rf"(?<=\b(?:per|out of|not) \p{{Sc}}?|(?:±|\+/-|\\pm) ?|{numbers.LETTER}{{2}}-)")
_DAY = regex.compile(rf"(?<={_MONTH} )\d\d?(?!\d)|\d\d?(?:st|nd|rd|th)? {_MONTH}\b")
_YEAR = regex.compile(rf"(?<=(?:\b(?:[Ii]n|since|as of)|{_MONTH}(?: \d\d?\w{{0,2}},)?) )(?:1[5-9]|20)\d\d(?![\d,.]\d)")
_BETWEEN = regex.compile(r"(?<=\b[Bb]etween \p{Sc}?)")
_CHANGE = regex.compile(r"(?<=\b(?:[Ff]rom|by|[Aa]dd|[Aa]dding) \p{Sc}?)")
_JOINT = regex.compile(r"[%*$]*+(?P<by>-|,? or (?:maybe )?| to | and | ?[~到至或] ?)[*\\]*+\p{Sc}?")
_FIRST_WORDS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_FIRST_WORDS.split())} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_IN_WORDS = regex.compile(
    r"\b(?:(?:minus|negative) )?\L<words>\b(?:[ -](?:and )?(?:\L<words>|\L<scales>)\b)*+",
    words=list(_WORDS),
    scales=list(numbers.SCALES),
)
_PART = regex.compile(r"\b(?:half|thirds?|quarters?|(?:four|fif|six|seven|eigh|nin|ten)ths?|point|dozen|or)\b")


def concluded(text: str, *, year: bool = False) -> Number | None:
    """The last number that is marked as the answer, or else the last that is no aside.

    None for a range or a choice. With `year`, a year is asked for, so "in 1918" is no aside.
    """
    if said := marked(text):
        return _chosen(said, year, first=not _RESULT.search(said))
    return _chosen(text[-_TAIL:], year, first=False)


def marked(text: str) -> str | None:
    r"""What is last given in \boxed{}, after #### or after "the answer is", unless the text takes it back."""
    found = deque(_MARKED.finditer(text), maxlen=1)
    if not found or _RETRACTION.search(text, found[0].end()):
        return None
    said = found[0]["said"]
    return said if any(numbers.find(said)) or _in_words(said) or found[0][0].startswith(("\\", "<")) else None


def _chosen(text: str, year: bool, *, first: bool) -> Number | None:
    every = list(numbers.find(text))
    if not every:
        return _in_words(text)
    # Asides are told apart within a line: an earlier line is more likely a step towards the answer.
    start = 0 if first else text.rfind("\n", 0, every[-1].start) + 1
    asides = {place for found in _ASIDE.finditer(text) for place in range(*found.span())}
    main = [each for each in every if each.start not in asides and not _qualifies(each, text, year)]
    line = [each for each in every if each.start >= start]
    if not any(each.start >= start for each in main) and _RESULT.search(text, start):
        main = line
    bold = {place for found in _BOLD.finditer(text, start) for place in range(*found.span())}
    if main and _RESULT.search(text, max(bold, default=len(text)), main[-1].start):
        bold = set()
    number = ([each for each in main if each.start in bold] or main or every)[0 if first else -1]
    index = every.index(number)
    neighbours = every[max(0, index - 1) : index + 2]
    undecided = any(_undecided(text, *pair) for pair in pairwise(neighbours))
    return None if undecided or number.value is None else number


def _qualifies(number: Number, text: str, year: bool) -> bool:
    dated = _DAY.match(text, number.start) or (not year and _YEAR.match(text, number.start))
    clock_or_date = number.value is None and regex.fullmatch(r"[\d:/-]+", text[number.start : number.end])
    return bool(dated or clock_or_date or _QUALIFIES.match(text, number.start))


def _undecided(text: str, one: Number, other: Number) -> bool:
    """Whether the two are the ends of a range, or differing answers with "or" between them."""
    if not (joint := _JOINT.fullmatch(text, one.end, other.start)) or _share(one) == _share(other):
        return False
    if joint["by"] == " and ":
        return bool(_BETWEEN.match(text, one.start))
    if joint["by"] == " to ":
        return not _CHANGE.match(text, one.start)
    return True


def _share(number: Number) -> Decimal | None:
    return number.value.scaleb(-2, numbers.ARITHMETIC) if number.value and number.percent else number.value


def _in_words(text: str) -> Number | None:
    """A whole number in English words, if the text has just one."""
    text = text.lower()
    # In a sentence, "one" is more often a pronoun.
    found = [each for each in _IN_WORDS.finditer(text) if each[0] != "one" or regex.fullmatch(r"\W*+one\W*+", text)]
    if len(found) != 1 or _PART.search(text):
        return None
    total = group = 0
    for word in regex.findall(r"\w+", found[0][0]):
        if word == "hundred":
            group *= 100
        elif word in numbers.SCALES:
            total, group = total + group * 10 ** numbers.SCALES[word], 0
        elif word in _WORDS:
            # Only a smaller place may follow: "two three" is no number.
            if group % (10 if _WORDS[word] < 10 else 100):
                return None
            group += _WORDS[word]
    number = Number(*found[0].span(), Decimal(total + group), text.startswith(" percent", found[0].end()))
    return replace(number, value=Decimal(-total - group)) if found[0][0].startswith(("minus", "negative")) else number
