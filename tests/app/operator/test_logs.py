import json
import logging
import shlex

import pytest
from pydantic import TypeAdapter, ValidationError

from hone.api.errors import BadOption
from hone.app.operator import logs
from tests.keys import KEY

log = logging.getLogger("hone.test")
FORGED = 'x" reason=Applied\ntime=now level=error message=forged\r\x1b[2J\u2028\x85\\'


@pytest.fixture
def configured(capsys, monkeypatch):
    root, own = logging.getLogger(), logging.getLogger("hone")
    levels = root.level, own.level

    def configure(**settings):
        monkeypatch.setattr(root, "handlers", [])
        logs.configure({f"HONE_LOG_{name.upper()}": value for name, value in settings.items()})
        return lambda: capsys.readouterr().err.splitlines()

    yield configure
    logging.captureWarnings(False)
    root.setLevel(levels[0])
    own.setLevel(levels[1])


def test_no_text_can_start_a_line_or_add_a_field(configured):
    read = configured()
    log.info("%s", FORGED, extra={"fields": {"reviewer": FORGED, "name": "a=b"}})
    (line,) = read()
    assert line.isprintable()
    names = [each.partition("=")[0] for each in shlex.split(line)]
    assert names == ["time", "level", "logger", "message", "reviewer", "name"]


def test_json_gives_each_text_back_whole_in_one_line(configured):
    read = configured(format="json")
    log.warning("%s", FORGED, extra={"fields": {"name": "é"}})
    (line,) = read()
    assert json.loads(line).items() >= {"level": "warning", "message": FORGED, "name": "é"}.items()


@pytest.mark.parametrize("form", ["text", "json"])
def test_secrets_are_masked_wherever_they_stand(configured, form):
    read = configured(format=form)
    log.error("At postgresql://hone:hunter22@db\n%s", KEY, exc_info=ValueError(KEY), extra={"fields": {"name": KEY}})
    (line,) = read()
    assert (line.count("[masked]"), "hunter22" in line, KEY in line) == (4, False, False)


def test_an_error_gives_its_frames_and_not_the_value_that_was_invalid(configured):
    read, task = configured(), "a held-back question"
    try:
        TypeAdapter(int).validate_python(task)
    except ValidationError as error:
        log.warning("It will be retried: %s", error, exc_info=True)
    (line,) = read()
    assert "Traceback: ValidationError at" in line and __file__ in line and "int_parsing" in line
    assert task not in line


def test_the_level_is_hones_and_libraries_never_go_below_warnings(configured):
    read = configured(level="debug")
    log.debug("own")
    logging.getLogger("botocore").info("a signed request")
    assert [line.split()[-1] for line in read()] == ["message=own"]
    read = configured(level="error")
    log.warning("own")
    logging.getLogger("kopf").warning("theirs")
    assert read() == []


@pytest.mark.parametrize("setting", ["level", "format"])
def test_a_wrong_setting_names_the_charts_value(configured, setting):
    with pytest.raises(BadOption, match=rf"log\.{setting} to one of"):
        configured(**{setting: "loud"})
