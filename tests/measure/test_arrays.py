"""Columns must give exactly what Python gives one number at a time, or stored figures would no longer verify."""

import math
from collections import defaultdict
from statistics import fmean

import numpy as np
import pytest

from hone.measure.arrays import Groups, mean, round_each, row_means
from hone.measure.text_index import TextIndex


@pytest.mark.parametrize("repeats", [1, 2, 3, 20])
def test_means_are_those_of_exact_sums(repeats):
    values = np.random.default_rng(repeats).random((2000, repeats))
    assert row_means(values).tolist() == [math.fsum(row) / repeats for row in values.tolist()]
    columns = values.reshape(40, -1)
    assert [mean(each) for each in columns] == [fmean(each) for each in columns.tolist()]


def test_rounding_is_pythons_own_even_halfway():
    values = (np.random.default_rng(0).integers(-(10**12), 10**12, 2000) + 0.5) / 10**12
    assert round_each(values.copy(), 12).tolist() == [round(each, 12) for each in values.tolist()]


@pytest.mark.parametrize("arrange", [np.asarray, np.sort], ids=["scattered", "together"])
def test_groups_are_in_the_order_in_which_they_first_appear(arrange):
    random = np.random.default_rng(0)
    codes, values, members = arrange(random.integers(0, 90, 400, np.int32)), random.random(400), defaultdict(list)
    for place, code in enumerate(codes.tolist()):
        members[code].append(place)
    groups = Groups(codes)
    assert [groups.places(number).tolist() for number in range(len(groups))] == list(members.values())
    assert groups.numbers.tolist() == [list(members).index(code) for code in codes.tolist()]
    assert groups.means(values).tolist() == [fmean(values[places].tolist()) for places in members.values()]
    assert groups.lasts(values < 0.5).tolist() == [values[places[-1]] < 0.5 for places in members.values()]


def test_an_index_gives_the_first_place_of_each_text():
    texts = ["b", "", "a", "b", "\ud800", "a"]
    index = TextIndex(texts)
    assert [index.find(each) for each in texts] == index.firsts().tolist() == [0, 1, 2, 0, 4, 2]
    assert index.find("c") is TextIndex().find("c") is None
