"""Reads a profile's file without its byte order mark and carriage returns, and puts them back after an edit."""

from hone.io.text import BOM


def clean(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def saved_like(text: str, original: str) -> str:
    """Give clean text the byte order mark and line ends of the file that it replaces, to keep the diff small."""
    return BOM * original.startswith(BOM) + text.replace("\n", line_end(original))


def numbered(text: str, first: int = 1) -> list[tuple[int, str]]:
    # splitlines would also split at U+2028, which a JSON string may hold.
    return list(enumerate(clean(text).split("\n"), first))


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
