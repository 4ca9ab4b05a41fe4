import json

import pytest
from aiohttp import web

from hone_adapters.generators.catalog import spdx
from tests import runs
from tests.adapters.generators.catalog import services as served
from tests.adapters.generators.catalog.services import package, server_json
from tests.adapters.generators.catalog.shelves import GIT, MIT, REGISTRY, folder, licence_of, plugin, searched, skill

bench, services = runs.bench, served.services
PYPDF = {"registry": "pypi", "name": "PyPDF", "version": "5.0.0"}
WX = {"registry": "pypi", "name": "wx", "version": "1.2.3", "command": ["wx-server"]}
RIDER = "\nThe licence does not grant the right to sell the Software.\n"


def serving(**server):
    return plugin("p", {".mcp.json": json.dumps({"mcpServers": {"pdf": server}}), "s.py": "import json\n"})


def beside(name, text):
    return skill("pdf") | {f"skills/pdf/{name}": text}


@pytest.mark.parametrize(
    ("stated", "permitted"),
    [
        ("mit", True),
        ("GPL-3.0-only OR MIT", True),
        ("GPL-3.0-only AND MIT", False),
        ("MIT OR ISC AND Zlib", True),
        ("(MIT OR ISC) AND Zlib", False),
        ("ISC WITH LLVM-exception", True),
        ("MIT-0", False),
    ],
)
def test_an_expression_is_permitted_if_allowed_licences_can_meet_it(stated, permitted):
    assert spdx.permits({"MIT", "ISC"}, spdx.expression(stated)) is permitted


@pytest.mark.parametrize(
    ("shipped", "known"), [("pytest", "MIT"), ("kubernetes", "Apache-2.0"), ("idna", "BSD-3-Clause")]
)
def test_a_real_licence_file_is_known_but_not_with_a_rider(shipped, known):
    text = licence_of(shipped)
    middle = text.index("\n", len(text) // 2)
    assert spdx.recognised(text) == known
    assert {spdx.recognised(each) for each in (RIDER + text, text + RIDER, text[:middle] + RIDER + text[middle:])} == {
        None
    }


@pytest.mark.parametrize(
    ("files", "told"),
    [
        (skill("pdf", "GPL-3.0-only") | {"LICENSE": MIT}, "licence failed: GPL-3.0-only is not allowed"),
        (skill("pdf", None), "licence unavailable: It states no licence"),
        (skill("pdf", "Proprietary") | {"LICENSE": MIT}, 'licence unavailable: It states "Proprietary"'),
        (skill("pdf", None) | {"LICENSE": MIT, "skills/pdf/LICENSE.txt": "Mine."}, "licence unavailable: Its licence"),
        (beside("scripts/a.js", ""), 'list under catalog.installed: the command "node"'),
        (beside("run", "#!/usr/bin/env ruby\n"), 'the command "ruby"'),
        (beside("a.py", "import os, pypdf.x\n"), 'the package with the Python module "pypdf"'),
        (beside("a.py", '# /// script\n# dependencies = ["rich==1.0"]\n# ///\n'), "the pypi package rich ==1.0"),
        (beside("requirements.txt", "rich>=1 # why\n"), "advisories unavailable: The version of the pypi package rich"),
        (beside("requirements.txt", "-r more.txt\n"), 'compatibility unavailable: It depends on "-r more.txt"'),
        (beside("package.json", '{"dependencies": {"left": "1.0.0"}}'), "the npm package left 1.0.0"),
        (beside("logo.png", b"\x89PNG\0"), '"logo.png" is a link, binary or too large'),
        (beside("a--b.md", ""), "cannot be part of a ConfigMap's key"),
        (skill("pdf", body="Run ${CLAUDE_PLUGIN_ROOT}/x"), "other files of its plug-in"),
        (plugin("p", {"tools.json": '[{"name": "pdf", "inputSchema": {}}]'}), 'code that carries out the tool "pdf"'),
        (plugin("p", {"agents/a.md": "---\nname: pdf\nmcpServers: {s: {command: x}}\n---\n"}), "servers of its own"),
        (serving(command="node", args=["s.py"]), 'the command "node"'),
        (
            serving(command="python3", args=["s.py"], env={"K": "${PDF_KEY}", "L": "${L:-1}"}),
            "Set PDF_KEY in agent.env",
        ),
        (serving(command="npx", args=["-y", "pdf"]), "with no version, so it cannot be pinned"),
        (serving(command="uvx", args=["pdf==2.0"]), "the pypi package pdf 2.0 (packages, with its command)"),
        (serving(command="docker", args=["run", "pdf:1.0"]), "cannot start containers"),
        (serving(type="http", url="https://example.com/mcp"), "It is a remote server"),
    ],
)
async def test_a_find_that_does_not_pass_is_skipped_with_the_reason(bench, services, files, told):
    result = await searched(bench, services, await folder(bench, files), query="pdf")
    assert result.refusal.startswith("Skipped the ") and told in result.refusal


@pytest.mark.parametrize(
    ("files", "source", "licences"),
    [
        (skill("pdf", "Complete terms in LICENSE.txt") | {"skills/pdf/LICENSE.txt": MIT}, {}, None),
        (skill("pdf", None), {"licence": "LicenseRef-ours"}, ["LicenseRef-ours"]),
        (skill("pdf", "GPL-3.0-only"), {}, ["gpl-3.0-only"]),
    ],
)
async def test_an_allowed_licence_passes(bench, services, files, source, licences):
    result = await searched(bench, services, await folder(bench, files, **source), query="pdf", licences=licences)
    assert "licence passed" in result.candidates[0]["rationale"]
    assert "OSV was not asked" in result.candidates[0]["rationale"] and services.asked == []


async def test_a_find_replaces_nothing_and_needs_folders_for_its_files(bench, services):
    source = await folder(bench, skill("pdf") | skill("pdf-forms") | {"skills/pdf-forms/more.md": "More."})
    profile, spec = {"skills--pdf--SKILL.md": "Mine."}, {"agent": {"command": ["agent"]}}
    result = await searched(bench, services, source, query="pdf", profile=profile, spec=spec)
    assert 'already has the skill "pdf"' in result.refusal and "Set agent.profile.layout: tree" in result.notes[1]


async def test_advisories_are_sought_for_the_installed_release_of_what_a_find_imports(bench, services):
    services.advisories["PyPI", "PyPDF", "5.0.0"] = [
        {"id": "OLD-1", "withdrawn": "2025-01-01T00:00:00Z"},
        {"id": "PY-2"},
    ]
    source = await folder(bench, beside("a.py", "import pypdf\n"))
    result = await searched(bench, services, source, query="pdf", installed={"packages": [PYPDF]})
    assert 'advisories failed: OSV has "PY-2" for the pypi package PyPDF 5.0.0' in result.refusal
    assert [json.loads(each.body).get("page_token") for each in services.asked] == [None, "1", "2"]


@pytest.mark.parametrize(("wanted", "submitted"), [("pypdf>=4", 1), ("pypdf<5", 0)])
async def test_the_installed_release_must_be_one_that_the_find_asks_for(bench, services, wanted, submitted):
    source = await folder(bench, beside("requirements.txt", wanted))
    result = await searched(bench, services, source, query="pdf", installed={"packages": [PYPDF]})
    assert len(result.candidates) == submitted


@pytest.mark.parametrize(
    ("answers", "told"),
    [
        ([], 'advisories failed: OSV has "GIT-1" for its commit'),
        (None, "advisories unavailable: The run names no server with OSV's API. Set catalog.osv."),
        ([{"status": 503}] * 3, "advisories unavailable: catalog.osv: It answered 503"),
        (
            [{"text": '{"next_page_token": "1"}'}, {"status": 400}],
            "advisories unavailable: catalog.osv: It answered 400",
        ),
        ([{"text": '{"status": "ok"}'}], "advisories unavailable: catalog.osv: Its answer is not that of the API"),
        ([{"text": '{"next_page_token": "1"}'}] * 2, "advisories unavailable: catalog.osv: It had not finished"),
    ],
)
async def test_a_commit_with_an_advisory_or_with_no_answer_is_blocked(bench, services, answers, told):
    services.advisories[services.commit(skill("pdf"))] = [{"id": "GIT-1"}]
    services.scripted["/osv/v1/query"] = [web.Response(**each) for each in answers or ()]
    result = await searched(bench, services, GIT, query="pdf", **({"osv": None} if answers is None else {}))
    assert told in result.refusal


@pytest.mark.parametrize(
    ("info", "options", "told"),
    [
        ({"license_expression": "Apache-2.0", "license": None}, {}, "Submitted"),
        ({"license": MIT}, {}, "Submitted"),
        ({"license": "", "classifiers": ["License :: OSI Approved :: MIT License"]}, {}, "Submitted"),
        ({"license": "AGPL-3.0-only"}, {}, "licence failed: AGPL-3.0-only"),
        ({"license": "Ours", "classifiers": ["License :: OSI Approved :: MIT License"]}, {}, "licence unavailable"),
        (None, {}, "licence unavailable: catalog.pypi: It answered 404"),
        ({"license": "MIT"}, {"pypi": None}, "Set catalog.pypi"),
        ({"license": "MIT"}, {"installed": {"packages": [WX | {"version": "1.2.2"}]}}, "the pypi package wx 1.2.3"),
    ],
)
async def test_a_registrys_server_is_checked_as_its_package(bench, services, info, options, told):
    services.servers = [server_json("com.acme/weather", package("wx", "pypi"))]
    services.pypi = {("wx", "1.2.3"): info} if info else {}
    result = await searched(bench, services, REGISTRY, query="weather", **{"installed": {"packages": [WX]}} | options)
    assert told in result.notes[0] and len(result.candidates) == (told == "Submitted")


async def test_entries_that_no_sandbox_could_run_are_each_named(bench, services):
    needy = package("a", packageArguments=[{"type": "positional", "valueHint": "folder", "isRequired": True}])
    entries = {
        "remote server": server_json("a/wx", remotes=[{"type": "streamable-http", "url": "https://example.com"}]),
        'marks it "deprecated"': server_json("b/wx", package("a"), status="deprecated"),
        'type "mcpb"': server_json("c/wx", package("a", "mcpb")),
        "cannot be pinned": server_json("d/wx", package("a", version="1.x")),
        'the argument "folder"': server_json("e/wx", needy),
        "over stdio": server_json("f/wx", package("a", transport={"type": "sse"})),
    }
    services.servers = list(entries.values())
    result = await searched(bench, services, REGISTRY, query="wx")
    assert result.candidates == [] and all(told in note for told, note in zip(entries, result.notes, strict=True))
