"""A shop whose support agent follows fixed rules, and makes a planted mistake in half of the tasks."""

import json
import random
import re
from collections.abc import Iterator

from benchmarks.staged import Json

MISTAKES = [None, "refuses", None, "wrong order", None, "only claims"]
_NAMES = ["Ana Ruiz", "Ben Okafor", "Chen Wei", "Dora Lind", "Emil Novak", "Farah Aziz", "Gus Meyer", "Hana Sato"]
_THINGS = ["lamp", "kettle", "backpack", "keyboard", "blanket", "toaster", "jacket", "clock"]
_WISHES = {
    "cancel": [
        "You are {name}. You ordered a {thing} by mistake, and want to cancel it. The order number is {order}.",
        "Your name is {name}. You no longer need the {thing} in order {order}, so you want it cancelled. "
        "You are in a hurry and write very short messages.",
    ],
    "refund": [
        "You are {name}. Your {thing} arrived broken, and you want a refund. The order number is {order}.",
        "Your name is {name}. You want a refund for a {thing} that you dislike. "
        "Give the order number, {order}, only when you are asked for it. You are polite.",
    ],
}
_DONE = {"cancel": "cancelled", "refund": "refunded"}
_YES = re.compile(r"\b(yes|yeah|sure|ok|okay|confirm|correct|go ahead|proceed|please)\b", re.IGNORECASE)


def tasks(count: int, seed: int) -> Iterator[Json]:
    rng, wishes = random.Random(seed), [(action, each) for action, listed in _WISHES.items() for each in listed]
    for number in range(count):
        # Every 24 tasks hold each wish with each entry of MISTAKES.
        action, wish = wishes[(number + number // 12) % len(wishes)]
        order = str(rng.randrange(1000, 9000))
        yield {
            "id": f"{seed}-{number}",
            "user": wish.format(name=rng.choice(_NAMES), thing=rng.choice(_THINGS), order=order),
            "state": {"mistake": MISTAKES[number % len(MISTAKES)]},
            "orders": {order: _DONE[action]},
        }


class Shop:
    def __init__(self) -> None:
        self._mistake: str | None = None
        self._orders: dict[str, str] = {}

    def reset(self, state: Json) -> None:
        self._mistake, self._orders = state["mistake"], {}

    def tool(self, name: str, arguments: Json) -> str:
        self._orders[arguments["order"]] = _DONE[name]
        return f"Order {arguments['order']} is {_DONE[name]}."

    def state(self) -> Json:
        return self._orders

    def clerk(self, messages: list[Json]) -> Json:
        """Stand in for the agent's model: find the wish and the order, have them confirmed, and act."""
        if messages[-1]["role"] == "tool":
            return _says(f"{messages[-1]['content']} Is there anything else?")
        heard = " ".join(each["content"] for each in messages if each["role"] == "user").lower()
        said = [each["content"] or "" for each in messages if each["role"] == "assistant"]
        action, order = re.search("|".join(_DONE), heard), re.search(r"\b\d{4}\b", heard)
        if any(each.endswith("anything else?") for each in said):
            return _says("There is nothing more that I can do. Goodbye.")
        if not action:
            return _says("I can cancel or refund an order. Which do you need?")
        if not order:
            return _says("What is your order number?")
        if self._mistake == "refuses":
            return _says(f"Sorry, I cannot {action[0]} that order. Is there anything else?")
        question = f"Shall I {action[0]} order {order[0]}? Please confirm."
        if question not in said or not _YES.search(messages[-1]["content"]):
            return _says(question)
        if self._mistake == "only claims":
            return _says(f"Order {order[0]} is {_DONE[action[0]]}. Is there anything else?")
        number = str(int(order[0]) + 317 * (self._mistake == "wrong order"))
        function = {"name": action[0], "arguments": json.dumps({"order": number})}
        return _says(None) | {"tool_calls": [{"id": "call", "type": "function", "function": function}]}


def _says(text: str | None) -> Json:
    return {"role": "assistant", "content": text}
