"""Which files of a software project configure Claude Code and Codex."""

from fnmatch import fnmatchcase
from pathlib import Path

_SIGNS = ("CLAUDE.md", "AGENTS.md", ".claude", ".mcp.json")
PARTS = (*_SIGNS, ".codex", ".agents")
_PERSONAL = ("*.local.*", ".credentials.json", "auth.json", ".env", ".env.*", "*.pem", "*.key", "history.jsonl")
_STATE = (".claude/worktrees", ".claude/projects", ".codex/sessions", "*/node_modules", "*/.venv")


def is_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SIGNS)


def private(path: str) -> str | None:
    """Return why a path within the configuration is left out of the profile, or None if it is not."""
    if any(fnmatchcase(part, pattern) for part in path.lower().split("/") for pattern in _PERSONAL):
        return "is personal, or a place for secrets"
    return "is not configuration" if any(fnmatchcase(f"{path}/", f"{each}/*") for each in _STATE) else None
