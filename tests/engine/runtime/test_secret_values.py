import random
import re
import string

import pytest

from hone.engine.runtime.secret_values import disguised
from tests.keys import KEY


@pytest.mark.parametrize(
    "value",
    [
        "postgres",
        "help@acme.com",
        "https://acme.com",
        "https://acme.com:8443/help/returns-and-refunds?lang=en&team=support@acme.com",
        "Acme GmbH",
        "Müller & Söhne Maschinenbau, Hauptstraße 12a",
        "+49 30 1234567",
        "claude-3-5-sonnet-20241022",
        "Qwen/Qwen3-30B-A3B-Instruct",
        "getUserByIdOrName",
        "orders.eu-central-1.rds.amazonaws.com:5432",
    ],
)
def test_a_value_that_a_judge_could_know_stays_as_it_is(value):
    assert disguised(value, "seed") == value


@pytest.mark.parametrize(
    ("before", "credential", "after"),
    [
        ("", KEY, ""),
        ("", "k9#Lm2$vQ8!xR4&z", ""),
        ("", "3f2b8c1e-0000-4111-9222-5d6e7f8a9b0c", ""),
        ("", "wJa7rXUtnF3MI/K7MD9NG/bPxRfiCYq81LmZt0KEY", ""),
        ("postgresql://app:", "swordfish", "@db.acme.com/orders"),
        ("redis://:", "sword@fish", "@cache:6379"),
        ("https://hooks.acme.com/services/", "x7Kq2LmZ9vB4nR8tW1yC5dF3", "?channel=support"),
    ],
)
def test_a_credential_gives_way_to_another_of_its_shape(before, credential, after):
    sent = disguised(before + credential + after, "seed")
    assert re.fullmatch(f"{re.escape(before)}.{{{len(credential)}}}{re.escape(after)}", sent)
    assert not any(credential[at : at + 8] in sent for at in range(len(credential) - 7))


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", string.ascii_letters + string.digits])
def test_nearly_every_generated_token_is_known_by_its_shape(alphabet):
    chance = random.Random(1)
    tokens = ["".join(chance.choices(alphabet, k=32)) for _ in range(1000)]
    assert sum(disguised(each, "seed") == each for each in tokens) <= 5
