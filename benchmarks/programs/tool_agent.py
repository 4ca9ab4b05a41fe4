"""A server that talks and calls tools, or the sidecar that runs them: tool_agent.py agent|sidecar SIDECAR_PORT URL

The sidecar passes each request on to the benchmark at URL, which holds the tools and their state.
"""

import http.client
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

role, sidecar_port, benchmark = sys.argv[1:]
sessions = {}


def post(url, body):
    address, _, path = url.removeprefix("http://").partition("/")
    connection = http.client.HTTPConnection(address)
    try:
        connection.request("POST", f"/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            raise OSError(f"{url} answered {response.status}: {response.read(500)}")
        return json.load(response)
    finally:
        connection.close()


def reply(session, message, seed):
    policy = Path(os.environ["HONE_PROFILE"], "policy.md").read_text("utf-8")
    messages = sessions.setdefault(session, [{"role": "system", "content": policy}])
    messages.append({"role": "user", "content": message})
    while True:
        request = {"model": "agent", "seed": seed, "messages": messages}
        said = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", request)["choices"][0]["message"]
        messages.append(said)
        if not said.get("tool_calls"):
            return said["content"]
        for call in said["tool_calls"]:
            result = post(f"http://127.0.0.1:{sidecar_port}/tool", call["function"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if role == "agent":
            answer = {"output": reply(body["session"], body["message"], int(self.headers["Hone-Seed"]))}
        else:
            answer = post(benchmark + self.path, body)
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" + json.dumps(answer).encode())

    def do_GET(self):
        self.do_POST()


HTTPServer(("127.0.0.1", int(os.environ["PORT"] if role == "agent" else sidecar_port)), Handler).serve_forever()
