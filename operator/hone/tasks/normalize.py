"""Reads a text as the words that make it one task or another, without what differs between its copies."""

import re
import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0300-\u0337\u0339-\u036f]")
_DASH = regex.compile(r"[\p{Pd}\u2212]")
_APOSTROPHE = regex.compile(r"[\u2018\u2019\u02bc]")
_QUOTE = regex.compile(r"[\p{Pi}\p{Pf}\u201a\u201e\u300c-\u300f]")
_STOP = regex.compile(r"[\p{Po}--\p{ASCII}]", regex.V1)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")

# Spelt out, or "can't" would be a typo of "can".
_AUXILIARIES = "ca wo ai do does did is are was were has have had could would should must need"
_NEGATED = {f"{verb}nt": (verb, "not") for verb in _AUXILIARIES.split()} | {"cannot": ("ca", "not")}
_CONTRACTED = re.compile(r"n\\?'t\b")
_ELIDED = re.compile(r"(?<=[^\W\d])\\?'(?=[^\W\d])|\\(?=['\"])")
_ASIDE = re.compile(r"(?<!\S)\(([^\W\d_]{2}(?:[^\W_]|[ ,.!?])*)\)")
_BOLD = re.compile(r"(?<![\w*)\]/])\*{2,3}([^\s*/](?:[^*\n]{0,200}[^\s*/])?)\*{2,3}(?![\w*(/])")
_NUMBER_SIGN = re.compile(r"#(?<![\w#&]#)(?=\d)")
_THOUSANDS = re.compile(r"(?<![\w,.\[])(?<!\w\()[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_TOKEN = re.compile(
    r"""
    [^\W_]+ | [^\w\s.,;:!?'"`-] | _
    # A mark counts only where it is an operator or part of a number.
    | -(?:(?=\ ?[\d(]|\.\d) | (?<![\w-]-)(?=-?\w) | (?:(?<=\b\w-)|(?<=\b\w\ -))(?=\ ?\w\b))
    | \.(?=\d) | :(?:(?<=[\d\[]:)(?=\d)|(?=\]))
    | !(?:(?==) | (?<![\w!?]!)(?=[\w(]) | (?<=\d!)(?=\ ?[-+*/=)]))
    """,
    re.VERBOSE,
)
_CAPITALS = re.compile(r"\b[A-Za-z]+[A-Z][A-Za-z]*")
_IN_CODE = re.compile(r"(?<=[_/@`#$=.\\])[^\W\d_]+|(?<![^\W\d_])[^\W\d_]+(?=[_/@`(=]|\.\w)")

# Card suits and signs of arithmetic are values and operators.
_EMOJI = r"[[\p{Extended_Pictographic}\p{Emoji_Modifier}]--[\u2194-\u21aa\u2654-\u2667\u2716\u2795-\u2797]]"
_FACE = r"(?<=[\s.!?])[:;]-?(?:\)+|\(+|[DP]\b)"
# After a colon or an operator, an emoji is what the task asks about.
_LAST_EMOJI = regex.compile(rf"""(?r)(?<=[\w.,!?)"'*])(?<!\s\*)(?:\s*(?:{_EMOJI}|{_FACE}))+[\s.!?]*\Z""", regex.V1)
_FIRST_EMOJI = regex.compile(rf"\s*(?>(?:{_EMOJI}\s*)+)(?=\p{{L}})", regex.V1)
_WRAPPED = re.compile(r"\s*(?:\(((?:[^()]|\([^()]*\))+)\)|\*{1,3}([^*]+)\*{1,3}|_{1,2}([^_]+)_{1,2})[\s.!?]*")

_NAME = r"(?-i:(?!I\b)[A-Z][^\W\d_]{0,30})(?:['-][^\W\d_]+)?\.?"
_ADDRESSEE = r"(?:there|all|again|team|support|everyone|folks|guys|sirs?|madam|or|customer|service|helpdesk)\b"
_GREETING = re.compile(
    rf"""\s*(?:
    (?:hi|hiya|hello|hey|howdy|greetings|dear|good\ (?:morning|afternoon|evening|day)|to\ whom\ it\ may\ concern
      |hola|buenos\ dias|bonjour|salut|hallo|guten\ (?:tag|morgen)|ciao|buongiorno|ola|bom\ dia)\b
    (?:(?:,?\ (?:{_ADDRESSEE}|{_NAME})){{1,4}}\ ?(?=[,!\n]) | \ [^\W\d_]+(?=,) | (?:,?\ {_ADDRESSEE}){{0,3}})
    | (?:please|pls|excuse\ me|quick\ question|(?:i\ )?hope\ (?:you\ are|you're|this\ finds\ you)\ well)\b
    | (?:re|fwd?)(?=:\s)
    | (?:i'm|my\ name\ is)\ {_NAME}(?:\ {_NAME})?(?<![.])(?=[.,!]\s)
    )(?:[\s,.!:;]|-\s)+""",
    re.VERBOSE | re.IGNORECASE,
)
_THANKS = r"""(?:(?:many\ )?thanks|thank\ you|thx|cheers|(?:(?:best|kind|warm)\ )?regards|(?:yours\ )?sincerely
    |have\ a\ (?:nice|good|great)\ (?:day|weekend)
    |best\ wishes|all\ the\ best|yours\ (?:truly|faithfully)|(?:best|yours)(?=,)|please|pls
    |gracias|saludos|merci|cordialement|danke|(?:mit\ freundlichen|viele)\ gru(?:ss|ß)en?|grazie|obrigad[oa])\b
    (?:\ (?:so\ much|very\ much|a\ lot|again|in\ advance|and|for\ (?:your|the|any)\ (?:help|time))\b)*"""
_ONLINE = r"(?:[\w.+-]{1,64}@[\w-]+\.[\w.-]+|(?:https?://|www\.)[^\s?]+)"
_STREET = r"(?:st|street|rd|road|ave|avenue|blvd|boulevard|lane|ln|drive|dr|way|place|square|court|plaza)\b"
# A line with a number that is no phone's or address's may be what tells two tasks apart.
_CONTACT = rf"""(?>(?:[^\d\n?]{{1,60}}
    | [^\d\n?]{{0,30}}(?:tel|phone|mobile|\+)[:.\ ]*[\d(][\d\ ().+-]{{6,20}}
    | \(?\d{{3}}\)?[\ .-]\d{{3}}[\ .-]\d{{4}}
    | (?:[^\d\n?]{{0,30}}[\ :<])?{_ONLINE}>?
    | (?:[^\d\n?]{{1,30}},\ )?\d{{1,5}}[a-z]?,?\ (?:[\w.']+\ ){{1,3}}{_STREET}[^\n?]{{0,50}}
    | (?:suite|floor|p\.?o\.?\ box)\ \d+
    | [^\d\n?]{{2,30}}(?-i:,\ [A-Z]{{2}}\ \d{{5}}(?:-\d{{4}})?|\ [A-Z]{{1,2}}\d[A-Z\d]?\ \d[A-Z]{{2}})
    )\ *(?=\n|[\s.!?]*\Z))"""
_CONTACTS = rf"(?:[\ ,|(<]+{_ONLINE}[)>]?)?(?:\ *\n+{_CONTACT}){{0,6}}"
_SIGNED = rf"{_NAME}(?:,?\ (?:(?:from|at)\ )?{_NAME}){{0,4}}"
_SIGNATURE = re.compile(
    rf"""(?:
    (?<=[^\s:])\s+{_THANKS}[,.!]*
    (?:(?:(?:\ -{{1,2}}\ ?|\s+){_SIGNED} | (?:(?<=,)|(?<=thanks)|(?<=thx)|(?<=cheers))\s+[^\W\d_]+){_CONTACTS})?
    | (?<=\S)\s+(?:-+\s*)?sent\ from\ my\ [^\n?]{{1,30}}
    | \n--\ ?(?:\n{_CONTACT}){{1,5}}
    | (?:(?<=[.!?])\s+-{{1,2}}|\n\n-{{1,2}}|\s--)\ ?{_SIGNED}
    )[\s.!?]*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
# A signature starts with one of these. Looking for them is far quicker than trying the pattern above everywhere.
_SIGNS = re.compile(rf"\s\s*+(?=-|sent\ from|{_THANKS})", re.VERBOSE)
_SIGNATURE_CHARACTERS = 400
_COURTESIES = 4
_SUBJECT = "7 x."


def plain(text: str) -> str:
    """Normalise a text to one spelling of each character, with no accents or invisible characters."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)))
    for pattern, instead in ((_DASH, "-"), (_APOSTROPHE, "'"), (_QUOTE, '"'), (_STOP, ", "), (_UNSPACED, r" \g<0> ")):
        text = pattern.sub(instead, text)
    return text


def tokens(text: str) -> list[str]:
    """The words, numbers and operators of a plain text, in lower case."""
    text = text.casefold()
    if "'" in text or "\\" in text:
        text = _ELIDED.sub("", _CONTRACTED.sub(" not", text))
    if "#" in text:
        text = _NUMBER_SIGN.sub(" ", text)
    if "**" in text:
        text = _BOLD.sub(r" \1 ", text)
    if "(" in text:
        text = _ASIDE.sub(r" \1 ", text)
    found: list[str] = []
    # Bare words need no pattern, which is slow. Only these two marks depend on what stands beyond a space.
    for part in [text] if "-" in text or "! " in text else text.split():
        if part.isalnum():
            found.append(part)
        else:
            found += _TOKEN.findall(part)
    if _NEGATED.keys().isdisjoint(found):
        return found
    return [word for each in found for word in _NEGATED.get(each, (each,))]


def without_thousands_commas(text: str) -> str:
    """Strip thousands commas. Use it only on a lone input: in a quotation, a comma may part it from its answer."""
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text) if "," in text else text


def identifiers(text: str) -> set[str]:
    """The words of a plain text that are written as code is: SKU, getUser, config.yaml. In lower case."""
    shouted, found = text.isupper(), []
    for part in text.split():
        if not ((part.isalpha() and part.islower()) or part.isdigit()):
            found += _IN_CODE.findall(part) + ([] if shouted else _CAPITALS.findall(part))
    return {word.casefold() for word in found}


def body(text: str) -> str:
    """Strip a plain text's greeting, signature and ornaments, unless those are all that it says."""
    text = text.replace("\r\n", "\n")
    for _ in range(_COURTESIES):
        text = _unadorned(text)
        start = greeting.end() if (greeting := _GREETING.match(text)) else 0
        rest = text[start : _signed_at(text, max(start, len(text) - _SIGNATURE_CHARACTERS))]
        if len(rest) == len(text) or not _TOKEN.search(rest):
            break
        text = rest
    return text


def is_courtesy(text: str) -> bool:
    """Whether a plain text is only a greeting or a farewell."""
    return any(body(each) == _SUBJECT for each in (f"{text}\n{_SUBJECT}", f"{_SUBJECT}\n{text}"))


def _signed_at(text: str, least: int) -> int | None:
    places = (least + at for space in _SIGNS.finditer(text[least:].lower()) for at in range(*space.span()))
    return next((at for at in places if _SIGNATURE.match(text, at)), None)


def _unadorned(text: str) -> str:
    """Strip emoji from either end, and brackets or emphasis that enclose a whole text of several words."""
    if not text.isascii() or ":" in text or ";" in text:
        start = first.end() if (first := _FIRST_EMOJI.match(text)) else 0
        last = _LAST_EMOJI.match(text, max(start, len(text) - _SIGNATURE_CHARACTERS))
        text = text[start : last.start() if last else None]
    inner = "".join(wrapped.groups("")) if (wrapped := _WRAPPED.fullmatch(text)) else ""
    return inner if " " in inner and any(map(str.isalpha, inner)) else text
