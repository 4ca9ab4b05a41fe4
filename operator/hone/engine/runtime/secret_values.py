"""The values of the Secrets that a run gives its programs. They are held in memory, and never stored."""

import hashlib
import random
import re
import string
from collections.abc import Iterable

from hone.api.masking import shown
from hone.driver.masking import Masker

_MARK = re.compile(r"\[masked [0-9a-f]{8}\]")
_VENDOR_PREFIX = re.compile(r"sk-|[sr]k_live_|gh[pousr]_|glpat-|xox[abeprs]-|hf_|AKIA|AIza|eyJ")
_URL = re.compile(r"[a-z][a-z0-9+.:-]*://\S+")
_URL_PART = re.compile(r"(?P<user>://[^/:@]*:)(?P<password>[^/]+)(?=@)|[\w+%~-]+")
_GENERATED = re.compile(r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24})")
_CAMEL_CASE = re.compile(r"[a-z]*(?:[A-Z][a-z]+)+[0-9]*")
_SEAM = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])|[!#$%&*?^~]")
_SHORTEST_PIECE, _SHORTEST_RANDOM, _FEWEST_SEAMS, _CHARACTERS_A_SEAM = 8, 16, 4, 7


class SecretValues:
    """The Secrets' values that a run knows: those that a driver has reported, or that Hone has read."""

    def __init__(self, salt: str) -> None:
        self.masker = Masker([])
        self.read_for: set[str] = set()
        """The pods and judges for which the Secrets have been read. A new pod may have been given newer values."""
        self._salt = salt.encode()
        self._marks: dict[str, str] = {}

    def learn(self, values: Iterable[str]) -> None:
        if new := set(values) - self.masker.values:
            self.masker = Masker(self.masker.values | new)

    def mark(self, form: str) -> str:
        """What the store holds in place of a value that is still needed.

        It tells whether a Secret still has that value. The hash is salted and slow, as a stored password's is.
        """
        if form not in self._marks:
            hashed = hashlib.scrypt(form.encode(errors="replace"), salt=self._salt, n=2**14, r=8, p=1, dklen=4)
            self._marks[form] = f"[masked {hashed.hex()}]"
        return self._marks[form]

    def marked(self, text: str) -> str:
        return self.masker.replaced(text, self.mark) if self.masker.values else text

    def restored(self, text: str) -> str:
        """Put the values back into a marked text. The mark of one that is no longer known stays."""
        for mark in set(_MARK.findall(text)):
            text = filled(text, self.forms([mark]) or {})
        return text

    def forms(self, marks: Iterable[str]) -> dict[str, str] | None:
        """What each mark stands for. None if one stands for a value that is not known."""
        wanted = set(marks)
        if not wanted <= set(self._marks.values()):
            for form in self.masker.forms:
                self.mark(form)
        known = {mark: form for form, mark in self._marks.items() if mark in wanted}
        return known if len(known) == len(wanted) else None


def filled(text: str, forms: dict[str, str]) -> str:
    """Return the text with each mark replaced by the value that it stands for."""
    return _MARK.sub(lambda mark: forms.get(mark[0], mark[0]), text)


def disguised(form: str, seed: str) -> str:
    """The value with a lookalike for what is, by its own shape, a credential.

    A judge can know a word, a name or an address by itself, and would mark a garbled one wrong. It cannot know a key.
    """
    chance = random.Random(seed)

    def url_part(part: re.Match[str]) -> str:
        if part["password"]:
            return part["user"] + _lookalike(part["password"], chance)
        return _lookalike(part[0], chance) if _is_credential(part[0]) else part[0]

    if _URL.fullmatch(form):
        return _URL_PART.sub(url_part, form)
    return _lookalike(form, chance) if _is_credential(form) else form


def _is_credential(text: str) -> bool:
    words = [*text.split(), *re.findall("[A-Za-z0-9]+", text)]
    return shown(text) != text or bool(_GENERATED.search(text)) or any(map(_looks_random, words))


def _looks_random(word: str) -> bool:
    """Whether a word keeps changing between cases, digits and signs, ignoring short parts as in `235B-A22B`."""
    pieces = [each for each in re.split("[-_./]", word) if len(each) >= _SHORTEST_PIECE]
    text = "".join(each for each in pieces if not _CAMEL_CASE.fullmatch(each))
    seams = len(_SEAM.findall(text))
    return len(text) >= _SHORTEST_RANDOM and seams >= max(_FEWEST_SEAMS, len(text) / _CHARACTERS_A_SEAM)


def _lookalike(credential: str, chance: random.Random) -> str:
    """A made-up credential of the same shape. It shares only punctuation and a prefix such as `sk-` with the real."""
    kept = prefix[0] if (prefix := _VENDOR_PREFIX.match(credential)) else ""

    def other(character: str) -> str:
        letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
        return chance.choice(string.digits if character.isdigit() else letters) if character.isalnum() else character

    return kept + "".join(map(other, credential.removeprefix(kept)))
