import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hone.api.errors import clipped, printable, quote
from hone.api.masking import masked, shown, shown_json
from tests.keys import KEY
from tests.profiles.test_content import BODY, SECRETS


@pytest.mark.parametrize("before", ["", "\x1b[31m", "\x00", "密钥是", "a%20", "key_", "-", "\\n"])
def test_a_key_is_masked_whatever_it_follows(before):
    assert printable(f"{before}{KEY} on").endswith("[masked] on")


@given(st.integers(0, 200), st.integers(1, 200))
def test_no_cut_leaves_part_of_a_key(place, limit):
    text = f"{'.' * place}{KEY} {'.' * place}"
    assert "sk-" not in clipped(text, limit) + quote(text, limit)
    assert len(clipped(text, limit)) <= limit


@pytest.mark.parametrize(
    "name", ["sk-support-router-0a1b2c3d4e5f", "sk-v2-2026-0a1b2c3d4e5f-x7k2p", "task-" + "a1" * 12]
)
def test_a_resources_name_is_no_key(name):
    assert shown(f"hone show {name}") == f"hone show {name}"


@pytest.mark.parametrize(
    "key", ["sk-lf-abcd1234-1234-abcd-4321-0a1b2c3d4e5f", "sk-" + "a1" * 16, "sk-or-v1-" + "0f" * 32]
)
def test_a_key_in_lower_case_is_no_name(key):
    assert shown(key) == masked(key) == "[masked]"


def test_secrets_inside_a_structure_are_masked_and_no_member_is_lost():
    value = {"calls": [{"password": "hunter2" * 3, "n": 1}], KEY: f"Use {KEY} here", KEY + "2": None}
    assert shown_json(value) == {
        "calls": [{"password": "[masked]", "n": 1}],
        "[masked]": "Use [masked] here",
        "[masked] 3": None,
    }


PREFIXES = ["rk_live_", "AIza", "hf_", "github_pat_", "glpat-", "Secret: ", "PASSWORD=", "token="]


@pytest.mark.parametrize("secret", [*SECRETS, "ASIA" + BODY[:16].upper(), *(each + BODY for each in PREFIXES)])
def test_a_view_masks_every_kind_of_secret(secret):
    assert shown(secret) == masked(secret) != secret


def test_a_long_name_that_ends_like_a_key_is_masked():
    assert shown("sk-abcde1" + "-abcde" * 3000 + "_") == "[masked]"


def test_digests_and_figures_pass_unchanged():
    value = {"digest": "sha256:" + "0f" * 32, "tokens": 12, "secret": "provider", "key": "prompt-2026-v12-final.md"}
    assert json.dumps(shown_json(value)) == json.dumps(value)
