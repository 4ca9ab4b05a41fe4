"""Reads a file in a process of its own, for formats in which a few bytes can ask for any amount of memory.

There the reader's memory can be limited, and if it aborts for want of more, that ends nothing else.
"""

import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from hone.api.errors import BadInput
from hone.io.held import Held, chunks, spooled
from hone.wire import limits

_Item = TypeVar("_Item")
_ITEM, _FAULT, _END = range(3)


def read(reader: Callable[..., Iterable[_Item]], held: Held, *arguments: Any) -> Iterator[_Item]:
    """Yield what `reader` does, given the open file and the arguments.

    Raises the reader's BadInput, MemoryError if it needs more than the limit, and ValueError for any other fault.
    """
    command = [sys.executable, "-P", "-m", __name__, pickle.dumps((reader, arguments)).hex()]
    copy = spooled(chunks(held))
    # NumPy, which openpyxl loads, would otherwise reserve memory for each of the machine's cores.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdin=copy.file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
    ) as child:
        assert child.stdout is not None
        try:
            while (message := pickle.load(child.stdout))[0] == _ITEM:
                yield message[1]
        except (EOFError, pickle.UnpicklingError):
            raise MemoryError from None
        finally:
            child.kill()
    if message[0] == _FAULT:
        raise message[1]


def _limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Other systems refuse this limit, or do not keep it.
    if sys.platform == "linux":
        # Libraries reserve much that they never touch, so the limit is on what is added from here on.
        reserved = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[5]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_DATA, (reserved + limits.READER_MEMORY,) * 2)


def _messages(reader: Callable[..., Iterable[Any]], arguments: tuple[Any, ...]) -> Iterator[tuple[int, Any]]:
    try:
        sys.stdin.buffer.seek(0)
        yield from ((_ITEM, item) for item in reader(sys.stdin.buffer, *arguments))
    except (BadInput, MemoryError) as error:
        yield _FAULT, error
    except BaseException as error:  # A panic in Rust is no Exception.
        yield _FAULT, MemoryError() if "MemoryError" in str(error) else ValueError(str(error))
    else:
        yield _END, None


if __name__ == "__main__":
    _task = pickle.loads(bytes.fromhex(sys.argv[1]))
    _limit_memory()
    sys.stdout.buffer.writelines(map(pickle.dumps, _messages(*_task)))
