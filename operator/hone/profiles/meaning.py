"""What a change must leave as it is: placeholders, and the sections that their owner marked."""

import re

from hone.api.errors import quote
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces

_PLACEHOLDER = re.compile(r"\{\{[^{}\n]{1,80}\}\}|\$\{[A-Za-z_]\w*\}|\{[A-Za-z_][\w.]*\}")
KEEP_START, KEEP_END = "<!-- hone:keep -->", "<!-- /hone:keep -->"


def meaning_lost(base: Profile, changed: Profile, keys: list[str], surfaces: Surfaces) -> str | None:
    for key in keys:
        before, after = base.data.get(key, ""), changed.data.get(key, "")
        for section in before.split(KEEP_START)[1:]:
            body, end, _ = section.partition(KEEP_END)
            if KEEP_START + body + end not in after:
                return f"{key} changes a section marked {KEEP_START}."
        if _is_template(key, surfaces.of(key)) and (key in changed.data or surfaces.of(key) == "prompt"):
            kept = {"".join(slot.split()) for slot in _PLACEHOLDER.findall(after)}
            if lost := [slot for slot in _PLACEHOLDER.findall(before) if "".join(slot.split()) not in kept]:
                return f"{key} loses the placeholder {quote(lost[0])}. Keep it."
    return None


def _is_template(key: str, surface: str | None) -> bool:
    """Whether braces in this key are placeholders to keep. Elsewhere they are data or code."""
    if surface in ("skills", "subagents"):
        return key.lower().endswith((".md", ".txt")) or key.lower().startswith("recipe")
    return surface == "prompt" or (surface == "profile" and "settings." not in key.lower())
