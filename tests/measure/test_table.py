import tracemalloc

import numpy as np

from hone.measure.arm import tally
from hone.measure.comparison import Comparison
from hone.measure.table import Tasks
from hone.tasks.stored import StoredTasks
from tests.measure import runs


def stored(tasks, numbers=None):
    lines = [task.encode() for task in tasks]
    return StoredTasks(lambda wanted: iter(lines if wanted is None else lines[wanted.start : wanted.stop]), numbers)


def test_stored_tasks_read_as_a_list_does():
    tasks = runs.tasks(9)
    whole, part = stored(tasks), stored(tasks, range(2, 7))
    assert (len(whole), whole[-1], list(whole[3:5]), list(whole[9:])) == (9, tasks[-1], tasks[3:5], [])
    assert (len(part), part[1], list(part[1:][:2])) == (5, tasks[3], tasks[3:5])


def test_a_selection_reads_its_tasks_whole_and_in_its_own_order():
    tasks = runs.tasks(20)
    for table in (Tasks.of(tasks[4:]), Tasks.of(stored(tasks, range(4, 20)))):
        chosen = table[np.array([9, 12], np.int32)] + table[:2] + table[1:2]
        assert list(chosen) == [tasks[number] for number in (13, 16, 4, 5, 5)]
        assert (chosen[1], list(chosen[:0])) == (tasks[16], [])


def test_scores_are_kept_to_the_last_bit_among_passes_and_fails():
    scores = [1.0] * 600 + [0.1, 1 - 2**-53, None]
    measured = runs.compare(scores, scores)
    assert measured.candidate.mean(measured.tasks, [0], -1).tolist() == [*scores[:-1], -1]


def test_a_receipt_of_another_task_scores_for_none():
    table = Tasks.of(runs.tasks(2))
    arm = runs.arm(table, [runs.receipt("t1", 1), runs.receipt("other", 1)])
    assert arm.complete(table, [0]).tolist() == [False, True]


def test_the_memory_of_a_comparison_does_not_grow_with_the_texts():
    def peak(size):
        def lines(wanted):
            return (runs.task(f"{n}".ljust(200, "-"), input="x" * 2000).encode() for n in wanted)

        tracemalloc.start()
        try:
            table = Tasks.of(StoredTasks(lines, range(size)))
            receipts = (runs.receipt(f"{n}".ljust(200, "-"), n % 2, latency_ms=n / 7) for n in range(size))
            arm = tally(receipts, table)["final", runs.DIGEST]
            assert Comparison(table, arm, arm, range(1)).counted.candidate == 0.5
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) - peak(1000) < 3000 * 150
