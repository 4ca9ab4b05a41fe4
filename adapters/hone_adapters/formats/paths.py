"""Keys as paths, where `--` separates folders, and the paths that a text names."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from hone_adapters.formats.text import numbered

_FENCE = re.compile(r"[ \t>]*+(`{3,}+|~{3,}+)(.*)")
_CODE = re.compile(r"(?<!`)`++[^`]*+`++")
_LINK = re.compile(r"\]\((?:<([^<>]{1,300}+)>|([^\s()]{1,300}+)(?=[ )]))|^ {0,3}\[(?!\^)[^\]]++\]: ++(\S{1,300}+)$")
# A URL, an absolute path, a heading of the same page, or a pattern for the reader to fill in.
_NO_FILE = re.compile(r"^(?:[A-Za-z][\w+.-]*:|[/#~])|[{}<>$*\[\]]|\.\.\.")
_WORD = re.compile(r"[\w./${}<>*~@:\[\]-]+")


def path_of(key: str) -> str:
    return key.replace("--", "/")


def key_of(path: str) -> str:
    return path.replace("/", "--")


def file_name(key: str) -> str:
    return key.rpartition("--")[2]


def folder_of(key: str) -> str:
    return posixpath.dirname(path_of(key))


def resolve(folder: str, path: str) -> str:
    """The key of a path from that folder. It starts with `..` if the path leaves the profile."""
    return key_of(posixpath.normpath(posixpath.join(folder, path)))


def prose(text: str, first_line: int = 1) -> Iterator[tuple[int, str]]:
    """The lines of Markdown outside its fenced code."""
    opened = ""
    for number, line in numbered(text, first_line):
        fence = _FENCE.match(line)
        if opened:
            opened = "" if fence and fence[1].startswith(opened) and not fence[2].strip() else opened
        elif fence and "`" not in fence[2]:
            opened = fence[1]
        else:
            yield number, line


def links(text: str) -> Iterator[tuple[int, str]]:
    """Yield the relative targets of Markdown links and images, without anchors. Those in code are skipped."""
    for number, line in prose(text):
        for link in _LINK.finditer(_CODE.sub("", line)):
            target = link[1] or link[2] or link[3]
            if not _NO_FILE.search(target) and (path := unquote(re.split(r"[#?]", target)[0])):
                yield number, path


def words(line: str) -> list[str]:
    """Return the words of a line that could be paths, with any variable before them."""
    return [word.rstrip(".:*]").lstrip("*[@") for word in _WORD.findall(line) if len(word) <= 300]
