from hone.profiles.profile import Profile
from hone.profiles.surfaces import DEFAULT_GLOBS, Surfaces
from hone_adapters.recipes import specialists, trust
from tests.adapters.recipes.building import SUPPORT, page
from tests.adapters.validators.gates import faults, flags, met

TIME = "2026-01-01T00:00:00Z"


def test_a_change_that_breaks_a_recipe_stops_at_the_static_gate():
    renamed = page("classify", {"ticket": "string"}, {"queue": "string"})
    assert 'Step "respond": Its input team is made by no step' in faults(renamed, SUPPORT)
    assert 'There is no specialist "verify"' in faults({"agents--verify.md": None}, SUPPORT)
    assert "recipe.yaml line 1: It is missing" in faults({"recipe.yaml": None}, SUPPORT)
    assert not faults({"agents--rank.md": None}, SUPPORT)


def test_other_subagents_beside_a_recipe_are_checked_as_before():
    helper = "---\nname: helper\ndescription: Helps.\ntools: {}\n---\nHelp.\n"
    assert not faults({"agents--helper.md": helper.format("Grep")}, SUPPORT)
    assert 'There is no tool "Grepp"' in faults({"agents--helper.md": helper.format("Grepp")}, SUPPORT)


def test_a_new_command_is_a_wider_permission():
    commanded = page("rank", {"ticket": "string"}, {"urgency": "number"}, command=["sh", "rank.sh"])
    assert 'It now runs the command "sh rank.sh"' in flags(commanded, SUPPORT)
    assert not flags({"agents--rank.md": commanded["agents--rank.md"] + "More.\n"}, SUPPORT | commanded)


def test_a_change_that_removes_the_script_of_a_step_stops_at_the_static_gate():
    commanded = page("verify", {"text": "string"}, {"ok": "boolean"}, command=["sh", "agents--verify.sh"])
    base = SUPPORT | commanded | {"agents--verify.sh": "true\n"}
    assert 'Its command runs "agents--verify.sh"' in faults({"agents--verify.sh": None}, base)


def records(name):
    own = trust.files(specialists.library(Profile(SUPPORT)).sound[name], Profile(SUPPORT))
    scored = trust.Scored(specialist=name, files=own, time=TIME, results=dict.fromkeys("abcd", True))
    return f"{scored.model_dump_json()}\n{trust.Approved(files=own, time=TIME, reviewer='ada').model_dump_json()}\n"


def test_the_reviewer_sees_which_steps_are_provisional_after_the_change():
    base = SUPPORT | {"trust.jsonl": records("classify") + records("verify")}
    notes = met(base, {"agents--verify.md": SUPPORT["agents--verify.md"] + "Be strict.\n"})[-1]
    assert [line.split()[1:4] for line in notes.message.splitlines()] == [
        ['"respond"', "is", "provisional."],
        ['"verify"', "is", "provisional."],
        ['"classify"', "is", "trusted:"],
    ]
    assert "4 of 4 right, 1.00 (95% interval 0.40 to 1.00). Approved by ada." in notes.message


def test_a_candidate_cannot_write_its_own_records_even_if_they_are_in_a_surface():
    assert Surfaces().of("trust.jsonl") is None
    everything = Surfaces({**DEFAULT_GLOBS, "code": ["*"]})
    assert "cannot change the records" in faults({"trust.jsonl": records("classify")}, SUPPORT, surfaces=everything)
