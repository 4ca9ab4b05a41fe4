"""The agent of openai_desk.py as an a2a-sdk server, which answers with a task and its artifact.

It remembers a customer's name by the context, and its task waits for input if the question names no order.
"""

import asyncio
import os
import re

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from openai_desk import answer
from starlette.applications import Starlette


class Desk(AgentExecutor):
    def __init__(self):
        self.greetings = {}

    async def execute(self, context, event_queue):
        task = context.current_task or new_task_from_user_message(context.message)
        # For a task that goes on, this makes the SDK respond at once, with the question that is now answered.
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        said = context.get_user_input()
        if context.current_task:
            said = f"Where is order {said}?"
        if name := re.fullmatch(r"I am (\w+)\.", said):
            reply = self.greetings[task.context_id] = f"Hello, {name[1]}. "
        elif said == "Where is my order?":
            await updater.requires_input(updater.new_agent_message([new_text_part("Which order?")]))
            return
        else:
            reply = self.greetings.get(task.context_id, "") + await asyncio.to_thread(answer, said)
        await updater.add_artifact([new_text_part(reply)])
        await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


port = int(os.environ["PORT"])
card = AgentCard(
    name="Desk",
    description="Says where an order is.",
    version="1",
    supported_interfaces=[AgentInterface(protocol_binding="JSONRPC", url=f"http://localhost:{port}/")],
    capabilities=AgentCapabilities(),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
)
handler = DefaultRequestHandler(agent_executor=Desk(), task_store=InMemoryTaskStore(), agent_card=card)
app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)])
uvicorn.run(app, port=port, log_level="warning")
