"""The values of the Secrets that a run gives its programs. They are held in memory, and never stored."""

import hashlib
import random
import re
import string
from collections.abc import Iterable

from hone.driver.masking import Masker

_MARK = re.compile(r"\[masked [0-9a-f]{8}\]")
_WORDS = re.compile(r"[^\W\d_]{1,20}(?:[ _.-](?:[^\W\d_]{1,20}|\d{1,4})){0,2}")
_CREDENTIAL_NAME = re.compile(r"(?:pass(?:word|wd|phrase)?|pwd?|token|secret|key|credential)s?(?![a-z])", re.IGNORECASE)
_VENDOR_PREFIX = re.compile(r"sk-|[sr]k_live_|gh[pousr]_|glpat-|xox[abeprs]-|hf_|AKIA|AIza|eyJ|[a-z]{2,12}://")


class SecretValues:
    """A value is known once a driver has reported it, or Hone has read it from its Secret."""

    def __init__(self, salt: str) -> None:
        self.masker = Masker([])
        self.read_for: set[str] = set()
        """Those for whom the Secrets have been read. A new pod may have been given newer values."""
        self._salt = salt.encode()
        self._marks: dict[str, str] = {}
        self._variables: dict[str, set[str]] = {}

    def learn(self, values: Iterable[str]) -> None:
        if new := set(values) - self.masker.values:
            self.masker = Masker(self.masker.values | new)

    def learn_variable(self, name: str, value: str) -> None:
        self._variables.setdefault(value.strip(), set()).add(name)
        self.learn([value])

    def mark(self, form: str) -> str:
        """What the store holds in place of a value that is still needed.

        It tells whether a Secret still has that value. The hash is salted and slow, as a stored password's is.
        """
        if form not in self._marks:
            hashed = hashlib.scrypt(form.encode(errors="replace"), salt=self._salt, n=2**14, r=8, p=1, dklen=4)
            self._marks[form] = f"[masked {hashed.hex()}]"
        return self._marks[form]

    def forms(self, marks: Iterable[str]) -> dict[str, str] | None:
        """What each mark stands for. None if one stands for a value that is not known."""
        wanted = set(marks)
        if not wanted <= set(self._marks.values()):
            for form in self.masker.forms:
                self.mark(form)
        known = {mark: form for form, mark in self._marks.items() if mark in wanted}
        return known if len(known) == len(wanted) else None

    def is_ordinary(self, form: str) -> bool:
        """Whether it is up to three plain words, such as a user's name, that no variable calls a credential."""
        names = self._variables.get(self.masker.forms[form], set())
        plain = _WORDS.fullmatch(form) and (
            form.islower() or form.isupper() or form.istitle() or form == form.swapcase()
        )
        return bool(plain and names and not any(map(_CREDENTIAL_NAME.search, names)))


def filled(text: str, forms: dict[str, str]) -> str:
    """The text with these marks replaced."""
    return _MARK.sub(lambda mark: forms.get(mark[0], mark[0]), text)


def lookalike(form: str, seed: str) -> str:
    """A made-up credential of the same shape. It shares only punctuation and a prefix such as `sk-` with the real."""
    chance = random.Random(seed)
    kept = prefix[0] if (prefix := _VENDOR_PREFIX.match(form)) else ""

    def other(character: str) -> str:
        letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
        return chance.choice(string.digits if character.isdigit() else letters) if character.isalnum() else character

    return kept + "".join(map(other, form.removeprefix(kept)))
