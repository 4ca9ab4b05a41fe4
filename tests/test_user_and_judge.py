"""The benchmark of a real model knows each conversation's true score. A script stands in for the model here."""

import re

from benchmarks import shop, user_and_judge
from tests.provider import Provider


def model(prompt, request):
    """A customer who says all that is needed, and a judge who believes whatever the agent says."""
    system, *messages = (each["content"] for each in request["messages"])
    if system.startswith("You grade"):
        return f'{{"score": {int("Sorry" not in prompt)}}}'
    if len(messages) == 1:
        return " ".join(re.findall(r"cancel|refund|\d{4}", system))
    return "Yes." if messages[-1].endswith("confirm.") else "###STOP###"


async def test_each_planted_mistake_fails_by_the_end_state_whatever_the_judge_says(tmp_path, monkeypatch):
    tasks = list(shop.tasks(6, seed=0))
    async with Provider(model) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        run = await user_and_judge.measure(user_and_judge.Cast(), tasks, tmp_path)
    assert user_and_judge.report(run, tasks).splitlines()[2:] == [
        "| no mistake | 1 | 3 | 0 | 0 |",
        "| only claims | 0 | 1 | 0 | 0 |",
        "| refuses | 0 | 0 | 1 | 0 |",
        "| wrong order | 0 | 1 | 0 | 0 |",
        "6 of 6 tasks have a known score.",
        "The judge agrees on 4, in 6 calls.",
        "Always passing would agree on 3.",
        "Conversations ended by: {'user': 6}",
        "Hone used 17 of the user's 17 replies.",
        "Verified: True",
    ]
