"""A shop's support agent, written with the OpenAI Agents SDK.

    PORT=8080 SHOP_URL=http://127.0.0.1:8950 python3 agent.py prompt.md

POST /chat {"session": "1", "message": "I want a refund."} answers {"reply": "What is your order number?"}.

The agent knows nothing of Hone. It keeps each session's history itself, and the SDK reads $OPENAI_BASE_URL and
$OPENAI_API_KEY.
"""

import json
import os
import sys
import urllib.request
from pathlib import Path

import uvicorn
from agents import Agent, OpenAIChatCompletionsModel, Runner, TResponseInputItem, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route


def shop(path: str, **arguments: str) -> str:
    with urllib.request.urlopen(os.environ["SHOP_URL"] + path, json.dumps(arguments).encode(), timeout=10) as response:
        return response.read().decode()


@function_tool
def look_up_order(order: str) -> str:
    """Give an order's item, price and status, by its number, such as A1234."""
    return shop("/look-up", order=order)


@function_tool
def verify_identity(order: str, postcode: str) -> str:
    """Check that the postcode which the customer gives is the one on the order."""
    return shop("/verify", order=order, postcode=postcode)


@function_tool
def refund(order: str) -> str:
    """Refund the whole price of an order."""
    return shop("/refund", order=order)


# Or the SDK uploads each run to OpenAI's dashboard.
set_tracing_disabled(True)
agent = Agent(
    name="Support",
    instructions=Path(sys.argv[1]).read_text("utf-8"),
    # More providers serve Chat Completions than the SDK's default, the Responses API.
    model=OpenAIChatCompletionsModel("main", AsyncOpenAI()),
    tools=[look_up_order, verify_identity, refund],
)
histories: dict[str, list[TResponseInputItem]] = {}


async def chat(request: Request) -> JSONResponse:
    asked = await request.json()
    history = histories.get(asked["session"], [])
    result = await Runner.run(agent, [*history, {"role": "user", "content": asked["message"]}])
    histories[asked["session"]] = result.to_input_list()
    return JSONResponse({"reply": result.final_output})


app = Starlette(routes=[Route("/chat", chat, methods=["POST"])])
uvicorn.run(app, port=int(os.environ.get("PORT", "8080")), log_level="warning")
