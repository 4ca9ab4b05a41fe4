"""A provider of Chat Completions that needs no key, because it has no model: it answers by a few rules.

    python3 scripted_provider.py    listens on http://127.0.0.1:8951/v1, the address in secret.yaml

It plays the agent's model, the customer and the judge. It shows how a run works, and nothing of any prompt's quality.
"""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Message = dict[str, Any]
ADDRESS = "127.0.0.1", 8951
ORDER, POSTCODE = re.compile(r"\b[A-Z]\d{4}\b"), re.compile(r"\b\d{5}\b")


def says(text: str) -> Message:
    return {"role": "assistant", "content": text}


def calls(tool: str, **arguments: str) -> Message:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": tool, "type": "function", "function": function}]}


def agent(prompt: str, messages: list[Message]) -> Message:
    """Check identity only if the prompt names that tool, and give a refund's details only if it says "amount"."""
    heard = " ".join(each["content"] for each in messages if each["role"] == "user")
    results = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    if not (order := ORDER.search(heard)):
        return says("What is your order number?")
    if "look_up_order" not in results:
        return calls("look_up_order", order=order[0])
    if "refund" not in heard or results["look_up_order"].startswith("Error"):
        return says(results["look_up_order"])
    if "verify_identity" in prompt:
        if not (postcode := POSTCODE.search(heard)):
            return says("What is the postcode on the order?")
        if "verify_identity" not in results:
            return calls("verify_identity", order=order[0], postcode=postcode[0])
        if results["verify_identity"].startswith("Error"):
            return says("That is not the postcode on the order, so I cannot refund it.")
    if "refund" not in results:
        return calls("refund", order=order[0])
    return says(results["refund"] if "amount" in prompt else "Done.")


def customer(instructions: str, messages: list[Message]) -> Message:
    """Say what the instructions want, answer two questions from them, and stop at any other reply."""
    if len(messages) == 1:
        return says("I want a refund." if "refund" in instructions else "Where is my order?")
    for question, fact in (("order number?", ORDER), ("postcode on the order?", POSTCODE)):
        if messages[-1]["content"].endswith(question) and (known := fact.search(instructions)):
            return says(f"It is {known[0]}.")
    return says("###STOP###")


def judge(case: dict[str, Any]) -> Message:
    """Pass a conversation in which the agent said each fact of the reference."""
    said = " ".join(step.get("agent") or "" for step in case["conversation"])
    missing = [fact for fact in case["reference"] if fact not in said]
    reason = f"The customer was not told: {', '.join(missing)}." if missing else "The customer was told all of it."
    return says(json.dumps({"reason": reason, "score": int(not missing)}))


def completion(request: dict[str, Any]) -> dict[str, Any]:
    system, *messages = request["messages"]
    if request.get("tools"):
        message = agent(system["content"], messages)
    elif messages[0]["content"].startswith("{"):
        message = judge(json.loads(messages[0]["content"]))
    else:
        message = customer(system["content"], messages)
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    read, written = (len(json.dumps(each).split()) for each in (request, message))
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": request["model"]}
    return head | {"choices": [choice], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.dumps(completion(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet: a measurement makes hundreds of requests."""


class Server(ThreadingHTTPServer):
    # The judge is asked about many conversations at once.
    request_queue_size = 64


if __name__ == "__main__":
    Server(ADDRESS, Handler).serve_forever()
