"""Get llama.cpp and the model, once. Whatever an interruption leaves half done is done again."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "hone" / "llm"
CONVERTER_NEEDS = ["gguf", "huggingface-hub", "ml-dtypes", "numpy", "safetensors"]


class Unavailable(Exception):
    """The model cannot be served. The message says why."""


def llama_server() -> Path:
    if found := shutil.which("llama-server"):
        return Path(found)
    return _cached("llama.cpp", _install_llama) / "bin" / "llama-server"


def weights() -> Path:
    return _cached(MODEL.rpartition("/")[2], _convert) / "model.gguf"


def _install_llama(folder: Path) -> None:
    if not shutil.which("micromamba"):
        raise Unavailable(
            "Cannot install llama.cpp from conda-forge, because micromamba is missing. "
            "Put micromamba, or llama.cpp's llama-server, on PATH."
        )
    create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    _run("install llama.cpp", *create, "--prefix", folder, "llama.cpp=*=cpu*")


def _install_converter(folder: Path) -> None:
    _run("make a venv", sys.executable, "-m", "venv", folder)
    install = ["-m", "pip", "install", "--no-compile", *CONVERTER_NEEDS]
    _run("install the converter's packages", folder / "bin" / "python", *install)


def _convert(folder: Path) -> None:
    python = _cached("converter", _install_converter) / "bin" / "python"
    folder.mkdir()
    _run(f"fetch and convert {MODEL}", python, Path(__file__).with_name("convert.py"), MODEL, folder / "model.gguf")


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    # Marked when whole rather than renamed into place, because an environment holds its own path.
    folder = CACHE / name
    whole = folder / ".whole"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not whole.exists():
            print(f"Preparing {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            whole.touch()
    return folder


def _run(purpose: str, *command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if result.returncode:
        raise Unavailable(f"Cannot {purpose}:\n{result.stdout[-2000:].strip()}")
