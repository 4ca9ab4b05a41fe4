import pytest

from hone.cli.terminal import wrapped


@pytest.mark.parametrize(
    "command", ["Run: hone show " + "long-name " * 20 + "-n a", "x " * 45 + "`hone get runs -n a` lists"]
)
def test_a_command_is_never_wrapped(command):
    whole = command.removeprefix("Run: ") if "`" not in command else "`hone get runs -n a`"
    assert whole in wrapped(command, "Label", 7)
