from hone_adapters.recipes.examples import Example
from hone_adapters.recipes.retrieval import Retriever


def shelf(label, *texts):
    return [Example({"ticket": text}, {"team": label}) for text in texts]


RETRIEVER = Retriever(
    {
        ("classify", None): shelf("shared", "lost card", "card fee", "Lost  PARCEL", *(f"word {n}" for n in range(9))),
        ("classify", "acme"): shelf("acme", "lost parcel"),
        ("verify", None): shelf("other", "card fee"),
    }
)


def picked(tenant, ticket):
    examples, fell_back = RETRIEVER.pick("classify", tenant, {"ticket": ticket})
    return [f"{each.expected['team']}: {each.text}" for each in examples], fell_back


def test_the_nearest_few_are_picked_by_their_words_alone():
    assert picked(None, "a fee on my card") == (["shared: card fee", "shared: lost card"], False)
    assert len(picked(None, "word")[0]) == 4
    assert picked(None, "ticket team") == ([], False)


def test_a_tenant_s_own_come_first_and_overrule_the_same_input():
    assert picked("acme", "lost") == (["acme: lost parcel", "shared: lost card"], False)


def test_a_fall_back_is_when_only_the_shared_ones_are_near():
    assert picked("acme", "fee") == picked("new", "fee") == (["shared: card fee"], True)
    assert picked("acme", "nothing") == ([], False)
