from hone.engine.budget import token_budget
from hone.engine.phases import pilot
from hone.engine.runtime.state import Amount
from hone.measure.manifest import BudgetPlan, SealedModel
from tests.measure.runs import DIGEST, manifest

MODEL = SealedModel(
    name="main",
    model="scripted",
    secret="provider",
    endpoint=DIGEST,
    price=None,
    roles=["agent", "judge"],
    api="openai",
    max_output_tokens=2048,
    concurrency=1,
)


def set_aside(executions, task, judging):
    plan = BudgetPlan(validation_tasks=0, reserve=executions, generators=[])
    sealed = manifest().model_copy(update={"models": [MODEL], "plan": plan})
    return pilot.final_measurement(sealed, Amount(task), Amount(judging)).tokens


def test_each_execution_of_the_final_measurement_is_set_aside_with_its_judgement():
    assert set_aside(41, task=100, judging=30) - set_aside(40, task=100, judging=30) == 130


def test_what_is_set_aside_leaves_room_for_the_last_calls_reservation():
    assert (
        set_aside(40, task=100, judging=0) >= 39 * 100 + token_budget.worst(MODEL, 1024, MODEL.max_output_tokens).tokens
    )
