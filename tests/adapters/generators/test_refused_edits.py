"""YAML that cannot be edited in place. In most of it, removing a member would make its comment a line of a text."""

import pytest

from hone.ports.adapters import GeneratorFailed
from tests.adapters.generators.rule_search import Mending, step
from tests.adapters.generators.upkeep_search import Searching, document, task
from tests.transcripts import Transcript

TOOLS = """\
- name: kept
  description: |
    It helps.
- name: stuck
    # A comment.
"""
PASSAGES = """\
- text: |
    Cards are free.
- {text: A transfer costs 1 euro., source: fees.md, date: 2025-01-01}
    # A comment.
- text: Loans are dear.
"""
HOOKS = """\
Stop:
- hooks:
  - type: prompt
    prompt: |
      Check it.
  - {type: command, command: lint}
      # A comment.
"""


async def test_ablate_leaves_out_a_part_that_cannot_go_alone():
    (only,) = await Searching({"tools.yaml": TOOLS}).run("ablate")
    assert only["tools.yaml"] == "- name: stuck\n    # A comment.\n"


async def test_curate_names_the_key():
    search = Searching({"memory.yaml": "- |\n  Be brief.\n- Be kind.\n  # A comment.\n- Be kind.\n"})
    with pytest.raises(GeneratorFailed, match=r"memory\.yaml line 1"):
        await search.run("curate")


async def test_knowledge_names_the_key():
    documents = [document("fees.md", "A transfer costs 2 euros.", "2026-03-01")]
    search = Searching({"knowledge.yaml": PASSAGES}, tasks=[task("A transfer?", "2 euros")], documents=documents)
    with pytest.raises(GeneratorFailed, match=r"knowledge\.yaml line 1"):
        await search.run("knowledge")


async def test_profile_edit_names_the_key():
    search = Mending({"hooks.yaml": HOOKS}, seen=Transcript().hook_failed("Stop", "exit 1", "lint"))
    with pytest.raises(GeneratorFailed, match=r"hooks\.yaml line 1"):
        await search.run("profile-edit")


async def test_tool_edit_names_the_key():
    explicit_keys = "- ? name\n  : route\n  ? description\n  inputSchema: {}\n"
    refused = {"steps": [step("route", "{}", "to is required")]}
    search = Mending({"tools.yaml": explicit_keys}, "DESCRIBE route: For cards.", observed=lambda task: refused)
    with pytest.raises(GeneratorFailed, match=r"tools\.yaml line 1"):
        await search.run("tool-edit", steps=1)
