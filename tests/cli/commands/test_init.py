from pathlib import Path


def test_init_writes_an_example_that_its_printed_command_accepts(hone):
    assert "holdout" in hone.paste(hone.bare("init", "my agent").command("--dry-run")).out


def test_init_replaces_a_file_only_with_force(hone):
    Path("run.yaml").write_text("mine")
    assert "--force" in hone.refused_as("AlreadyExists", "init")
    assert [path.name for path in Path().iterdir()] == ["run.yaml"]
    hone("init", "--force")
    assert "ImprovementRun" in Path("run.yaml").read_text()


def test_a_converted_promptfoo_configuration_runs(hone):
    Path("promptfooconfig.yaml").write_text(
        "prompts: ['Back in {{days}} Days']\nproviders: [echo]\ntests: [file://tests.csv]\n"
    )
    Path("tests.csv").write_text("days,__expected\n21,icontains: 21 days\n30,icontains: 21 days\n7,similar: a week\n")
    wrote = hone("init", "--from", "promptfooconfig.yaml", "new")
    assert 'tests.csv row 4: Left out: Hone cannot test the assertion "similar"' in wrote.prose
    assert "eval -f new --dry-run" in wrote.out
    hone("apply", "-f", "new")
    evaluation = hone.json("show", "run/prompt")["status"]["evaluation"]
    assert (evaluation["tasks"], evaluation["score"]) == (2, 0.5)


def test_a_converted_metric_is_measured_by_itself(hone):
    Path("promptfooconfig.yaml").write_text(
        "prompts: ['Back in {{days}} Days']\nproviders: [echo]\ntests: [file://tests.csv]\n"
        "defaultTest: {assert: [{type: not-contains, value: '7'}]}\n"
    )
    Path("tests.csv").write_text(
        "days,__expected,__metric\n21,contains: 21,Days\n30,contains: 21,Days\n7,contains: 7,\n"
    )
    assert hone.json("init", "--from", "promptfooconfig.yaml", "new")["criteria"] == ["days", "not-contains-7"]
    hone("apply", "-f", "new")
    found = hone.json("show", "run/prompt")["status"]["evaluation"]["criteria"]
    assert [(each["tasks"], round(each["score"], 2)) for each in found] == [(2, 0.5), (3, 0.67)]


def test_a_folder_converted_from_assertions_on_tools_runs_before_it_has_an_agent_with_tools(hone):
    asserted = "[{type: contains, value: Hi}, {type: 'not-trajectory:tool-used', value: delete}]"
    Path("promptfooconfig.yaml").write_text(f"prompts: [Hi]\nproviders: [echo]\ntests: [{{assert: {asserted}}}]\n")
    assert "commented out" in hone("init", "--from", "promptfooconfig.yaml", "new").prose
    hone("apply", "-f", "new")
    assert hone.json("show", "run/prompt")["status"]["evaluation"]["score"] == 1
