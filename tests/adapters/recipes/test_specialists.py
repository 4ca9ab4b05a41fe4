import pytest

from hone_adapters.recipes import trust
from hone_adapters.recipes.folder import Folder
from hone_adapters.recipes.specialists import Specialist
from tests.adapters.recipes.building import page, saved


@pytest.mark.parametrize(
    ("command", "script"),
    [
        (["sh", "-c", "exec python3 urgent.py | cat"], "urgent.py"),
        (["runner", "--script=urgent.py"], "urgent.py"),
        (["python3", "is urgent.py"], "is urgent.py"),
        (["python3", "urgent+.py"], "urgent+.py"),
    ],
)
def test_a_specialist_s_bytes_include_a_script_however_its_command_names_it(tmp_path, command, script):
    def own(text):
        files = page("urgent", {"ticket": "string"}, {"yes": "boolean"}, command=command) | {script: text}
        folder = Folder.read(saved(tmp_path, files))
        return trust.files(folder.specialist("urgent"), folder.profile)

    assert own("one") != own("another")


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("python3 -S -u a.py b.py", "a.py"),
        ("/usr/bin/node lib/a.mjs", "lib/a.mjs"),
        ("./a --out b.py", "./a"),
        ("python3 -m tools.sh", None),
        ("sh -c a.sh", None),
        ("python3 /app/a.py", None),
        ("python3 ../a.py", None),
        ("installed.py", None),
        ("", None),
    ],
)
def test_only_a_script_that_must_lie_beside_the_recipe_is_asked_for(command, script):
    assert Specialist("a", "", {}, {}, command=tuple(command.split())).script == script
