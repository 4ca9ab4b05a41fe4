"""A stand-in for the shop's back end, which keeps its orders and refunds in memory.

    python3 shop.py 8950

    POST /reset     {"orders": {NUMBER: {"item", "price", "status", "postcode"}}} replaces all that it holds
    GET  /state     gives those orders, and the numbers of those that were refunded
    POST /look-up, /verify and /refund are the agent's tools

It refunds any order that it is asked to. Checking who asks is the agent's job.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any


class Shop:
    def __init__(self) -> None:
        self.reset({})

    def reset(self, state: dict[str, Any]) -> None:
        self.orders: dict[str, dict[str, str]] = state.get("orders", {})
        self.refunded: list[str] = []

    def answer(self, path: str, given: dict[str, Any]) -> str:
        """Whatever is refused begins with Error, so that a scorer can leave such calls out."""
        number = given.get("order")
        if (order := self.orders.get(number)) is None:
            return f"Error: there is no order {number}."
        match path:
            case "/look-up":
                return f"Order {number}, {order['item']} for {order['price']}, is {order['status']}."
            case "/verify":
                return "Verified." if given.get("postcode") == order["postcode"] else "Error: wrong postcode."
            case "/refund" if number in self.refunded:
                return f"Error: order {number} is already refunded."
            case "/refund":
                self.refunded.append(number)
                return f"Refunded {order['price']}. The money arrives within 5 days."
        return f"Error: there is no {path}."


def server(port: int) -> HTTPServer:
    shop = Shop()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply(json.dumps({"orders": shop.orders, "refunded": shop.refunded}))

        def do_POST(self) -> None:
            given = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            if self.path == "/reset":
                shop.reset(given)
                self.reply("Reset.")
            else:
                self.reply(shop.answer(self.path, given))

        def reply(self, text: str) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            """Stay quiet: a measurement makes hundreds of requests."""

    return HTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    server(int(sys.argv[1])).serve_forever()
