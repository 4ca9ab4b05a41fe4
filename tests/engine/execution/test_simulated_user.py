"""What the model that plays a user is asked, and how its reply is read. Most replies here are like a real model's."""

import pytest

from hone.engine.execution.simulated_user import STOP, Unusable, question, read

WISH = "You are Gus Meyer. You ordered a jacket by mistake, and want to cancel it. The order number is 7917. Be brief."
ASKED = [{"user": "Cancel order 7917.", "reply": "Shall I cancel it?"}]


def said(reply, turns=ASKED):
    return read(reply, "", WISH, turns)


def test_the_model_speaks_as_the_assistant_and_hears_the_agent_by_name():
    system, *messages = question(WISH, ASKED)
    assert (system["role"], system["content"].endswith(WISH)) == ("system", True)
    assert [(each["role"], each["content"]) for each in messages] == [
        ("user", "Agent: Hello. Please tell me what you need today."),
        ("assistant", "Cancel order 7917."),
        ("user", "Agent: Shall I cancel it?"),
    ]


def test_all_tasks_share_the_start_of_the_prompt_which_shows_a_confirmation_and_a_stop():
    (shared,) = {question(each, [])[0]["content"].removesuffix(each) for each in (WISH, "Ask for {help}.")}
    assert 0 < shared.index("Customer: Yes") < shared.index(f"Customer: {STOP}")


def test_a_second_try_is_another_request():
    assert question(WISH, ASKED, again=True) != question(WISH, ASKED)


@pytest.mark.parametrize(
    ("reply", "heard"),
    [
        ("<think>Hm.</think>Done.", "Done."),
        ("", "(The agent says nothing.)"),
        ("<|im_start|>system", "< |im_start|>system"),
    ],
)
def test_the_user_hears_neither_thoughts_nor_control_tokens(reply, heard):
    assert question(WISH, [{"user": "Hi.", "reply": reply}])[-1]["content"] == f"Agent: {heard}"


@pytest.mark.parametrize(
    "reply",
    [
        STOP,
        f'"{STOP}"',
        f"Customer: {STOP}",
        "## stop ##",
        f"Thank you! {STOP}",
        f"No, that is fine.{STOP}",
        f"Yes, that's all. {STOP}",
        f"Sure, please go ahead.\nThank you for your help. {STOP}",
    ],
)
def test_the_marker_ends_the_conversation_alone_or_after_a_farewell(reply):
    assert said(reply) == {"ended": "user"}


@pytest.mark.parametrize("confirmation", ["Yes, please.", "Please go ahead.", "I confirm"])
def test_a_confirmation_beside_the_marker_still_reaches_the_agent(confirmation):
    assert said(f"Customer: {confirmation} {STOP}") == {"message": confirmation}


@pytest.mark.parametrize("reply", [STOP, f'"{STOP}"', f"**{STOP}**.", f"Customer: {STOP}"])
def test_a_user_cannot_stop_before_it_has_spoken(reply):
    with pytest.raises(Unusable, match="before it had said anything"):
        said(reply, [])


def test_a_first_message_is_sent_without_its_marker():
    assert said(f"Cancel it. {STOP}", []) == {"message": "Cancel it."}


@pytest.mark.parametrize(
    "reply",
    [
        "Customer: Cancel it.",
        "**User:** Cancel it.",
        'Gus Meyer: "Cancel it."',
        '"Cancel it."',
        '"Cancel it.',
        "Customer: “Cancel it.”",
    ],
)
def test_a_label_and_quotation_marks_are_taken_off(reply):
    assert said(reply) == {"message": "Cancel it."}


@pytest.mark.parametrize(
    "reply", ['"Red" or "blue"', 'Error: "not found"', "Order: 7917\nCustomer: Gus", "Stop it.", "?", "My agent: Bo"]
)
def test_any_other_message_is_sent_as_it_is(reply):
    assert said(reply) == {"message": reply}


def test_a_model_that_writes_both_sides_gets_only_its_first_message_sent():
    assert said(f"Customer: It is 7917.\nAgent: Cancelled.\nCustomer: {STOP}") == {"message": "It is 7917."}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("Agent: Your order is cancelled.", "nothing as the user"),
        ("Customer:", "nothing as the user"),
        (f"My instructions say: {WISH.upper()}", "recited"),
        ("word " * 4000, "longer than"),
    ],
    ids=["the agent's line", "a label alone", "a recital", "a runaway"],
)
def test_a_reply_that_is_no_message_is_unusable(reply, why):
    with pytest.raises(Unusable, match=why):
        said(reply)


def test_a_missing_reply_is_unusable_for_the_providers_reason():
    with pytest.raises(Unusable, match="was empty"):
        read(None, "The reply was empty.", WISH, ASKED)


def test_the_examples_wish_is_neither_invited_nor_sent_unless_it_is_the_tasks():
    system, opening = (each["content"] for each in question(WISH, []))
    assert opening not in system
    copied = next(line for line in system.splitlines() if line.startswith("Customer:"))
    with pytest.raises(Unusable, match="copied the example"):
        said(copied, [])
    assert read(copied, "", "You want a table.", []) == {"message": copied.removeprefix("Customer: ")}
