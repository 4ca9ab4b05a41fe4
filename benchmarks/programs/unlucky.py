"""Agents that no change can improve. The first argument names one, and only the standard library's core is loaded."""

import json
import os
import random
import socket
import sys
from pathlib import Path


def words(text):
    return set("".join(each if each.isalpha() else " " for each in text.lower()).split())


def starts_unevenly():
    """Half of its processes get a third of the tickets wrong."""
    lucky = random.random() < 0.5
    return lambda text: "billing" if lucky or int(text.split()[-1]) % 3 else "support"


def recalls_examples():
    """It gives the label of the example that shares most words with the ticket."""
    lines = Path(os.environ["HONE_PROFILE"], "examples.jsonl").read_text().splitlines()
    examples = [(words(each["input"]), each["expected"]) for each in map(json.loads, lines)]
    return lambda text: max(examples, key=lambda each: len(each[0] & words(text)), default=(0, "billing"))[1]


answer = globals()[sys.argv[1]]()
with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))) as server:
    while True:
        with server.accept()[0] as connection, connection.makefile("rb") as request:
            if headers := dict(line.split(b" ", 1) for line in iter(lambda: request.readline().strip(), b"")):
                asked = json.loads(request.read(int(headers[b"Content-Length:"])))
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"output": answer(asked["input"])}).encode())
