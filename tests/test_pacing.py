"""The pacer, in a host whose clock is made up."""

import itertools
import operator
import random

import pytest

import cubbylm
from cubbylm.hosts import attach
from cubbylm.hosts.pacing import LENGTHS, Pacer

COSTS = {
    "flat": lambda length: 1 + length / 200,
    "linear": lambda length: 1 + 0.3 * length,
    "an overhead for checking at all": lambda length: 1 + (length > 0) + length / 20,
    "in steps of four": lambda length: 1 + length // 4,
    "cheapest at four": lambda length: 1.2 if length == 3 else 1 + 0.6 * length,
    "never worth it": lambda length: 1 + 1.5 * length,
}


class Host:
    """Its text has easy stretches and hard ones. A proposal is right `honesty` times as claimed."""

    def __init__(self, cost, honesty=1.0, noise=0.0):
        self.cost, self.honesty, self.noise = cost, honesty, noise
        self.chance = random.Random(0)

    def probabilities(self):
        each = self.chance.choice([0.1, 0.3, 0.5, 0.8, 0.95])
        return [p for p in itertools.accumulate([each] * 31, operator.mul) if p > 0.03]

    def speedup(self, pacer, steps=4000, load=lambda _: 1):
        """Expected, over a host that checks nothing. With no pacer, the most that there can be."""
        tokens = cost = 0
        for step in range(steps):
            probabilities = self.probabilities()
            length = pacer.best_length(probabilities) if pacer else self.ideal(probabilities)
            checked, luck = probabilities[:length], self.chance.random()
            stall = 10 if self.chance.random() < self.noise / 5 else 1
            jitter = 1 + self.noise * self.chance.uniform(-1, 1)
            if pacer:
                right = sum(luck < self.honesty * each for each in checked)
                pacer.record(checked, right, 0.01 * self.cost(length) * load(step) * stall * jitter)
            tokens, cost = tokens + 1 + self.honesty * sum(checked), cost + self.cost(length)
        return tokens / cost

    def ideal(self, probabilities):
        lengths = [0, *(each for each in LENGTHS if each <= len(probabilities))]
        return max(lengths, key=lambda n: (1 + sum(probabilities[:n])) / self.cost(n))


@pytest.mark.parametrize("noise", [0, 0.25])
@pytest.mark.parametrize("name", COSTS)
def test_it_comes_near_to_knowing_the_costs(name, noise):
    ideal = Host(COSTS[name], noise=noise).speedup(None)
    assert Host(COSTS[name], noise=noise).speedup(Pacer()) > 0.92 * ideal


def test_where_checking_never_pays_it_loses_only_its_trials():
    host, pacer = Host(COSTS["never worth it"]), Pacer()
    assert host.speedup(pacer) > 0.97  # with the first trials of each length
    assert 0.985 < host.speedup(pacer) < 1


def test_a_slow_first_step_does_not_make_checking_look_cheap():
    def speedup(first):
        return Host(COSTS["never worth it"]).speedup(
            Pacer(), 300, lambda step: 1 if step else first
        )

    assert speedup(first=100) == pytest.approx(speedup(first=1))


def test_it_stops_believing_a_drafter_that_is_always_wrong():
    host, pacer = Host(COSTS["linear"], honesty=0), Pacer()
    host.speedup(pacer, 500)
    assert host.speedup(pacer) > 0.97


def test_it_believes_again_a_drafter_that_comes_right():
    pacer = Pacer()
    Host(COSTS["linear"], honesty=0).speedup(pacer)
    assert Host(COSTS["linear"]).speedup(pacer) > 0.92 * Host(COSTS["linear"]).speedup(None)


def test_a_change_of_load_is_not_taken_for_a_change_of_costs():
    steady = Host(COSTS["linear"]).speedup(Pacer())
    changing = Host(COSTS["linear"]).speedup(Pacer(), load=lambda step: 1 + step // 150 % 4)
    assert changing == pytest.approx(steady, rel=0.01)


@pytest.mark.parametrize(
    ("before", "after"), [("flat", "never worth it"), ("never worth it", "flat")]
)
def test_it_follows_a_change_of_costs(before, after):
    pacer = Pacer()
    Host(COSTS[before]).speedup(pacer)
    Host(COSTS[after]).speedup(pacer, 20_000)
    assert Host(COSTS[after]).speedup(pacer) > 0.9 * Host(COSTS[after]).speedup(None)


def test_an_empty_proposal_has_no_length_to_pick():
    pacer = Pacer()
    Host(COSTS["flat"]).speedup(pacer, 200)
    pacer.record([], 0, 0.01)
    assert pacer.best_length([]) == 0


def test_only_a_drafter_and_a_host_s_llm_can_be_attached():
    with pytest.raises(cubbylm.CubbyError, match="drafter must be"):
        attach(object(), "drafter.cubby")
    with pytest.raises(cubbylm.CubbyError, match="llm must be"):
        attach("llm.gguf", cubbylm.Drafter())
