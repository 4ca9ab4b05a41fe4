"""Has a template fork a program with this process's streams and environment, and ends as that program does."""

import _socket  # socket would double the time that this takes to start.
import marshal
import os
import sys

address, source, *arguments = sys.argv[1:]
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
template = _socket.socket(_socket.AF_UNIX)
template.connect(address)
template.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
template.sendall(marshal.dumps((source, arguments, dict(os.environ), os.path.realpath("."))))
status = int(template.recv(16))
if status < 0:
    os.kill(os.getpid(), -status)
os._exit(status)
