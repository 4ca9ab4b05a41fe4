"""Runs some imports, and then forks a program for each proxy that connects. It ends when its stdin closes."""

import atexit
import contextlib
import gc
import marshal
import os
import select
import signal
import socket
import sys
import traceback


def serve(listener):
    """Fork for each request. It returns only in a fork, with that request."""
    forks = []
    while True:
        ready = select.select([sys.stdin, listener, *(each for fork in forks for each in fork[1:])], [], [])[0]
        for fork in list(forks):
            # A proxy writes nothing after its request, so a hang-up is all that is left to read.
            if sys.stdin in ready or fork[1] in ready or fork[2] in ready:
                forks.remove(fork)
                finish(*fork)
        if sys.stdin in ready:
            os._exit(0)
        if listener in ready and (request := receive(proxy := listener.accept()[0])):
            if not (pid := os.fork()):
                for each in listener, proxy:
                    each.close()
                for _, other, handle in forks:
                    other.close()
                    os.close(handle)
                return request
            for stream in request[0]:
                os.close(stream)
            forks.append((pid, proxy, os.pidfd_open(pid)))


def receive(proxy):
    """Return the proxy's streams and request, or None if it was killed before it had sent them."""
    streams = socket.recv_fds(proxy, 1, 3)[1]
    with contextlib.suppress(EOFError), proxy.makefile("rb") as request:
        return streams, *marshal.load(request)
    for stream in streams:
        os.close(stream)
    proxy.close()
    return None


def finish(pid, proxy, handle):
    """Kill the fork unless it has ended, and tell its proxy the status."""
    os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(handle)
    with contextlib.suppress(OSError), proxy:
        proxy.sendall(str(status).encode())


def run(streams, source, arguments, environment, folder):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv, status = ["-c", *arguments], 0
    try:
        exec(source, {"__name__": "__main__"})
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    # An ordinary exit would copy all of the template's memory, only to free it.
    os._exit(status)


if __name__ == "__main__":
    gc.disable()
    exec(sys.argv[2], {})
    gc.freeze()
    gc.enable()
    run(*serve(socket.socket(fileno=int(sys.argv[1]))))
