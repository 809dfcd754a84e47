import math
import random
from collections import Counter

import pytest

import cubbylm
from cubbylm.compiled.primes import first_primes
from cubbylm.format.kinds import RANKS, ROUTES
from cubbylm.format.schema import REACH
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.routes import KEY, route_bits
from cubbylm.pointer.window import LONGEST_MATCH
from cubbylm.step.cursor import pushed, run_step, start
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.tokens.traits import CLASSES
from cubbylm.training.contexts import CONTEXTS
from cubbylm.training.fitting import default_mixture
from tests.plain_pointer import Copy, Pointer


def with_routes(model, *routes):
    engine, groups = model.engine, len(model.engine.traits.affinity) // CLASSES
    mixture = default_mixture("mixture", CONTEXTS, route_bits(routes), groups)
    return engine.replaced(mixture=mixture)


def copies_after(engine, ids, cursor=None):
    """Those of the n-let route, and those of the shared-atom route."""
    cursor = pushed(engine, cursor or start(engine), ids)
    run_step(engine, cursor, 8)
    return [
        [
            Copy(*(getattr(copy, name) for name in Copy._fields))
            for copy in each.ranked[: each.count]
        ]
        for each in cursor.step.copies[:2]
    ]


def every_step(engine, ids):
    """The document so far, and each route's copies."""
    cursor = start(engine)
    for end, token in enumerate(ids, 1):
        yield [BOUNDARY, *ids[:end]], *copies_after(engine, [token], cursor)


def random_ids(model, seed, length, distinct):
    dice = random.Random(seed)
    return dice.choices(dice.sample(range(MARKS, len(model.vocabulary)), distinct), k=length)


def prime_by_token(model):
    atoms = model.engine.registry.atoms
    return first_primes(int(atoms.max()))[atoms - 1].tolist()


def test_the_fold_shares_a_prime_and_rarer_tokens_get_larger_ones(model):
    prime, ids = prime_by_token(model), model.vocabulary.tokens.index
    assert prime[ids(b" you")] == prime[ids(b" You")] < prime[ids(b" kettle")] < prime[ids(b"~")]


@pytest.mark.parametrize("identity", [[], ["identity"]])
@pytest.mark.parametrize("seed", range(2))
def test_served_key_scores_agree_with_gcd_on_real_prime_products(model, seed, identity):
    engine, prime = with_routes(model, "nlet", "shared-atom", *identity), prime_by_token(model)
    for ids, nlet, shared in every_step(engine, random_ids(model, seed, 150, 9)):
        primes = [prime[token] for token in reversed(ids)]
        for copy in nlet + shared:
            here, there = primes[:KEY], primes[copy.distance :][:KEY]
            in_order = max(n for n in range(KEY + 1) if here[:n] == there[:n])
            assert min(copy.matched, KEY) == in_order

            a, b = Counter(here), Counter(there)
            gcd = math.gcd(math.prod(a), math.prod(b))
            exact = NAT * math.log(math.prod(here[:in_order]) if copy in nlet else gcd)
            jaccard = 12 * NAT * (a & b).total() // (a | b).total() if identity else 0
            assert abs(copy.score - jaccard - exact) <= KEY / 2
    assert nlet and shared


@pytest.mark.parametrize("seed", range(3))
def test_postings_find_what_a_rescan_finds(model, seed):
    engine, drawn = model.engine, random_ids(model, seed, 110, 40)
    for ids, served, _ in every_step(engine, drawn + drawn[30:80]):
        atoms, now, sources = engine.registry.atoms[ids].tolist(), len(ids) - 1, []
        for then in range(now):
            reach = min(LONGEST_MATCH, then + 1)
            matched = next((n for n in range(reach) if atoms[then - n] != atoms[now - n]), reach)
            if matched:
                sources.append((engine.registry.logs[atoms[-matched:]].sum(), then))
        expected = dict.fromkeys(ids[then + 1] for _, then in sorted(sources, reverse=True))
        if len(sources) <= RANKS:
            assert [copy.token for copy in served] == list(expected)


@pytest.mark.parametrize("distinct", [2, 5, 12])
@pytest.mark.parametrize("routes", [["nlet"], ["shared-atom"], list(ROUTES)])
def test_each_route_matches_the_reference_in_a_crowded_document(model, routes, distinct):
    engine, drawn = with_routes(model, *routes), random_ids(model, distinct, 150, distinct)
    for ids, nlet, shared in every_step(engine, drawn + drawn[20:70]):
        pointer = Pointer(engine, ids, engine.mixture.routes)
        assert nlet == (pointer.nlet() if "nlet" in routes else [])
        assert shared == (pointer.shared_atom() if "shared-atom" in routes else [])


@pytest.mark.parametrize("length", [KEY + 1, 20, LONGEST_MATCH, 50])
def test_a_long_match_beats_many_later_and_shorter_ones(model, length):
    right, wrong, *others = (model.vocabulary.tokens.index(bytes([n])) for n in range(128, 200))
    phrase = others[:length]
    decoys = [*phrase[-KEY:], wrong, *[phrase[-1], wrong] * 30]
    best, second = copies_after(model.engine, [*phrase, right, *decoys, *phrase])[0]
    assert (best.token, best.matched) == (right, min(length, LONGEST_MATCH))
    assert (second.token, second.matched) == (wrong, KEY)


def test_a_source_is_copied_up_to_the_window_and_no_further(model):
    a, b, filler = (model.vocabulary.tokens.index(each) for each in (b"~", b"^", b" the"))
    for gap, expected in ((REACH - 2, [b]), (REACH - 1, [])):
        nlet, _ = copies_after(model.engine, [a, b, *[filler] * gap, a])
        assert [copy.token for copy in nlet] == expected


@pytest.mark.parametrize("said", [40, 5000, 29_000])  # the last is just short of a slide
def test_a_draft_that_is_taken_back_leaves_no_trace(model, chats, said):
    ids = model.encode([message for chat in chats[:300] for message in chat])[:said]
    drafted, untouched = model.session(), model.session()
    for token in ids:
        drafted.push(token)
        untouched.push(token)
    for number, chat in enumerate(chats[:6]):
        draft = " ".join(message["content"] for message in chat) * (1, 30)[number % 2]
        assert drafted.suggest(draft + " I would ")
        for token in model.encode(chat[:4])[1:-1]:
            assert (drafted.votes() == untouched.votes()).all()
            drafted.push(token)
            untouched.push(token)


TOO_LIGHT = pytest.mark.xfail(
    reason="the shipped weights are fitted beside the n-let route, so alone this saves under 10%",
    raises=AssertionError,
    strict=True,
)


@pytest.mark.parametrize(
    "route", ["nlet", *(pytest.param(each, marks=TOO_LIGHT) for each in ("recency", "shared-atom"))]
)
def test_each_route_makes_a_repeat_cheaper(chats, route):
    text = "the zebu quaffed a jorum of wassail, " * 3
    with_route, without = (cubbylm.train(chats[:30], routes=each) for each in ([route], []))
    assert with_route.score(text, copy=True).bits < 0.9 * without.score(text, copy=True).bits
