"""The search for guilty edits, on made-up effects."""

from random import Random

import pytest

from gate.explain.edits.numbers import changed_number
from gate.explain.search import GuiltSearch, Outcome


class Effects:
    """Each edit adds its effect to the mean. The policy tolerates a drop of 0.01."""

    def __init__(self, effects, needs=None):
        self.effects, self.needs, self.tried = effects, needs or {}, set()

    def gain(self, undone, numbers=()):
        shares = dict.fromkeys(undone, 0) | {edit: (number - 1) / 8 for edit, number in numbers}
        return sum(effect * shares.get(edit, 1) for edit, effect in enumerate(self.effects))

    def runs(self, undone):
        self.tried.add(frozenset(undone))
        return not any(needed in undone and edit not in undone for edit, needed in self.needs.items())

    def recovery(self, undone):
        losses = [max(-effect, 0) for effect in self.effects]
        return sum(losses[edit] for edit in undone) / sum(losses) if self.runs(undone) else None

    def outcome(self, undone, numbers=()):
        gain = self.gain(undone, numbers)
        return Outcome(gain >= -0.01, False, gain) if self.runs(undone) else None


def searched(trials):
    search = GuiltSearch([range(len(trials.effects))], trials)
    search.find()
    search.add_masked()
    return search


def test_exactly_the_edits_that_fail_alone_are_guilty():
    for seed in range(500):
        chance = Random(seed)
        effects = [chance.choice([0, 0, -0.001, 0.004, 0.03]) for _ in range(chance.choice([2, 4, 6, 8]))]
        harmful = chance.sample(range(len(effects)), chance.choice([1, 2]))
        for edit in harmful:
            effects[edit] = -chance.uniform(0.015, 0.2)
        if sum(effects) < -0.01:
            search = searched(Effects(effects))
            assert sorted(search.guilty) == sorted(search.undone) == sorted(harmful), seed


@pytest.mark.parametrize("harmful", [[0], [777], [3, 600]])
def test_a_thousand_edits_are_tried_in_halves(harmful):
    trials = Effects([-0.05 * (edit in harmful) for edit in range(1000)])
    assert sorted(searched(trials).guilty) == harmful
    assert len(trials.tried) <= 25 * len(harmful)


def test_an_edit_that_cannot_be_undone_alone_takes_along_the_one_that_needs_it():
    assert sorted(searched(Effects([0.0, -0.1, 0.02, 0.0], needs={3: 1})).guilty) == [1, 3]


def test_harm_that_only_two_edits_do_together_is_undone_in_one():
    class Together(Effects):
        def gain(self, undone, numbers=()):
            return super().gain(undone) - 0.1 * (not {0, 1} & set(undone))

    assert len(searched(Together([0.0, -1e-6, 0.02])).guilty) == 1


def test_nothing_is_guilty_if_the_baseline_fails_too():
    class Hopeless(Effects):
        def gain(self, undone, numbers=()):
            return -1

    search = searched(Hopeless([-0.1, 0.0]))
    assert (search.guilty, search.undone) == ([], None)


@pytest.mark.parametrize(("effects", "undone", "numbers"), [([-0.06], [], ((0, 1.5),)), ([-0.06, 0.02], [0], ())])
def test_a_number_that_only_harms_is_kept_in_part_only_if_nothing_else_would_be(effects, undone, numbers):
    search = searched(Effects(effects))
    search.move_numbers_back(lambda edit: changed_number("title^1", "title^9"))
    assert (search.undone, search.numbers) == (undone, numbers)


def test_harm_that_is_spread_over_a_word_list_is_not_blamed_on_a_small_edit_beside_it():
    search = GuiltSearch([range(5)], Effects([-0.008, -0.007, -0.003, -0.003, -0.001]))
    search.find()
    assert 0 in search.guilty
    search.prefer_one_list({1, 2, 3, 4})
    assert search.guilty == search.undone == [1, 2, 3]
