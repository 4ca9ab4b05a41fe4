"""What differs between two profiles, line by line."""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from hone.api.masking import masked
from hone.api.proposal import KeyChange
from hone.io.text import BOM
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces

# Matching lines can take quadratic time. Past this product of lengths, they are shown as replaced whole.
_MATCHED_LINES = 4_000_000


def lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def added_text(base: Profile, changed: Profile) -> dict[str, str]:
    """For each changed key, the lines that the base does not have in that key."""
    added = {}
    for key in base.changed_keys(changed):
        # A byte order mark at the very start hides nothing.
        before, after = (lines(profile.data.get(key, "").removeprefix(BOM)) for profile in (base, changed))
        known = {line.rstrip("\r\n") for line in before}
        added[key] = "".join(line for line in after if line.rstrip("\r\n") not in known)
    return added


def summarize(base: Profile, changed: Profile, surfaces: Surfaces) -> list[KeyChange]:
    summary = []
    for key in base.changed_keys(changed):
        before, after = (Counter(lines(profile.data.get(key, ""))) for profile in (base, changed))
        summary.append(
            KeyChange(
                key=key,
                surface=surfaces.of(key) or "none",
                change="added" if key not in base.keys else "changed" if key in changed.keys else "removed",
                added=(after - before).total(),
                removed=(before - after).total(),
            )
        )
    return summary


def unified(base: Profile, changed: Profile) -> str:
    return "".join(line for key in base.changed_keys(changed) for line in _key_diff(key, base, changed))


def _key_diff(key: str, base: Profile, changed: Profile) -> Iterator[str]:
    yield f"--- a/{key}\n" if key in base.keys else "--- /dev/null\n"
    yield f"+++ b/{key}\n" if key in changed.keys else "+++ /dev/null\n"
    if key in base.binary_data:
        yield "Binary content is removed\n"
    for line in _hunks(base.data.get(key, ""), changed.data.get(key, "")):
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def _hunks(old: str, new: str) -> Iterator[str]:
    # Masked whole, since a hunk may start in the middle of a private key; compared unmasked, so no change is hidden.
    before, after = lines(masked(old)), lines(masked(new))
    for hunk in Matcher(None, lines(old), lines(new)).get_grouped_opcodes():
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@\n"
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind != "equal":
                yield from ("-" + line for line in before[old_start:old_end])
            yield from ((" " if kind == "equal" else "+") + line for line in after[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


class Matcher(difflib.SequenceMatcher[str]):
    """A SequenceMatcher that skips the lines that both texts start and end with, for speed."""

    a: list[str]
    b: list[str]

    def get_matching_blocks(self) -> list[difflib.Match]:
        head = _shared(self.a, self.b)
        tail = _shared(self.a[head:][::-1], self.b[head:][::-1])
        old, new = self.a[head : len(self.a) - tail], self.b[head : len(self.b) - tail]
        small = len(old) * len(new) <= _MATCHED_LINES
        inner = difflib.SequenceMatcher(None, old, new).get_matching_blocks()[:-1] if small else []
        blocks = [(0, 0, head), *((head + a, head + b, size) for a, b, size in inner)]
        return [difflib.Match(*block) for block in [*blocks, (head + len(old), head + len(new), tail)]]


def _shared(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, one, other)))
