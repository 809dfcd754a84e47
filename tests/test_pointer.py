import math
import random
from collections import Counter

import pytest
from cubbylm.compiled.jit import kernel
from cubbylm.step.steps import pushed, start, vote

import cubbylm
from cubbylm.compiled.primes import first_primes
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.routes import RANKS, ROUTES, nlet_score, shared_atoms
from cubbylm.pointer.window import KEY, WINDOW
from cubbylm.tokens.vocabulary import MARKS


@kernel
def key_scores(trail, logs, distance):
    return shared_atoms(trail, logs, distance), nlet_score(trail, logs, distance)


def random_ids(model, seed, length, distinct):
    dice = random.Random(seed)
    return dice.choices(dice.sample(range(MARKS, len(model.vocabulary)), distinct), k=length)


def prime_by_token(model):
    atoms = model.parts.reader.registry.atoms
    return first_primes(int(atoms.max()))[atoms - 1].tolist()


def test_the_fold_shares_a_prime_and_rarer_tokens_get_larger_ones(model):
    prime, ids = prime_by_token(model), model.vocabulary.tokens.index
    assert prime[ids(b" you")] == prime[ids(b" You")] < prime[ids(b" kettle")] < prime[ids(b"~")]


@pytest.mark.parametrize("seed", range(5))
def test_served_key_scores_agree_with_gcd_on_real_prime_products(model, seed):
    reader, ids = model.parts.reader, random_ids(model, seed, 200, 9)
    primes = [prime_by_token(model)[token] for token in reversed(ids)]
    trail = pushed(reader, start(reader), ids).window.trail
    for distance in range(1, 190):
        (log_gcd, identity), (nlet, matched) = key_scores(trail, reader.registry.logs, distance)
        here, there = primes[:KEY], primes[distance : distance + KEY]
        exact = math.log(math.gcd(math.prod(set(here)), math.prod(set(there))))
        assert abs(log_gcd - NAT * exact) <= KEY / 2

        in_order = max(n for n in range(KEY + 1) if here[:n] == there[:n])
        assert matched == in_order
        assert abs(nlet - NAT * math.log(math.prod(here[:in_order]))) <= KEY / 2

        a, b = Counter(here), Counter(there)
        assert identity == 12 * NAT * (a & b).total() // (a | b).total()


@pytest.mark.parametrize("seed", range(5))
def test_postings_find_what_a_rescan_finds(model, seed):
    reader, ids = model.parts.reader, random_ids(model, seed, 150, 50)
    atoms, logs = reader.registry.atoms[ids].tolist(), reader.registry.logs
    cursor = start(reader)
    for now, token in enumerate(ids):
        vote(reader, pushed(reader, cursor, [token]), 8)
        sources = []
        for then in range(now):
            reach = min(KEY, then + 1)
            matched = next((n for n in range(reach) if atoms[then - n] != atoms[now - n]), reach)
            if matched:
                sources.append((sum(logs[atoms[now - n]] for n in range(matched)), then))
        expected = dict.fromkeys(ids[then + 1] for _, then in sorted(sources, reverse=True))
        if len(sources) <= RANKS:
            served = cursor.step["copies"]["token"][: cursor.step["copy_counts"][0]]
            assert served.tolist() == list(expected)


def test_a_source_is_copied_up_to_the_window_and_no_further(model):
    a, b, filler = (model.vocabulary.tokens.index(each) for each in (b"~", b"^", b" the"))
    for gap, is_copied in ((WINDOW - 2, True), (WINDOW - 1, False)):
        reader = model.parts.reader
        cursor = pushed(reader, start(reader), [a, b, *[filler] * gap, a])
        vote(reader, cursor, 8)
        assert (cursor.step["copy_counts"][0] == 1) == is_copied


@pytest.mark.parametrize("route", sorted(ROUTES.keys() - {"identity"}))
def test_each_route_makes_a_repeat_cheaper(chats, route):
    text = "the zebu quaffed a jorum of wassail, " * 3
    with_route, without = (cubbylm.train(chats[:30], routes=each) for each in ([route], []))
    assert with_route.score(text, copy=True).bits < 0.9 * without.score(text, copy=True).bits
