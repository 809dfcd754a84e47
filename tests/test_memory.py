"""Telling and asking, with no language model."""

import math
import random

import pytest

from cubbylm import CubbyError, Memory
from cubbylm.compiled.primes import first_primes
from cubbylm.recall.primes import next_prime


def told(*messages):
    """A message that starts with "A: " is the assistant's."""
    memory = Memory()
    for message in messages:
        text = message.removeprefix("A: ")
        memory.tell(text, "user" if text == message else "assistant")
    return memory


def answer(memory, question, speaker="user"):
    fact = memory.ask(question, speaker)
    return fact and fact.value


def values(facts):
    return [fact.value for fact in facts]


@pytest.mark.parametrize(
    ("statement", "question", "expected"),
    [
        ("Ana's locker is 47 and Ben's is 52.", "which locker is Ana's?", "47"),
        ("Ana's locker is 47 and Ben's is 52.", "What is Ben's locker?", "52"),
        ("Ana's locker is 47 and Ben's is 52.", "What is Cara's locker?", None),
        ("Ana's locker is 47 and Ben's is 52.", "What is Ana's desk?", None),
        ("anas locker is 47 bens locker is 52", "whats anas locker", "47"),
        ("ANA'S LOCKER IS 47", "What's Ana's locker?", "47"),
        ("José’s gate is B12. Zoë’s gate is C4.", "what's Jose's gate?", "B12"),
        ("wifi password: tulip-88\ndoor code: 4471", "What is the wifi password?", "tulip-88"),
        ("I met Qorbin today. He lives in Tallinn.", "Where does Qorbin live?", "Tallinn"),
        ("Ana's coach is Ben. Ben's coach is Lu.", "Who is Ben's coach?", "Lu"),
        ("Ana owes Ben $5. Ben owes Ana $20.", "How much does Ana owe Ben?", "$5"),
        ("Simone's desk is 12.", "What is Simon's desk?", None),
        ("My number is +1 (202) 555-0147, thanks.", "What's my number?", "+1 (202) 555-0147"),
        ("The lease ends on June 30, 2027.", "When does the lease end?", "June 30, 2027"),
        ("My email is a.b+c@example.org.", "What's my email?", "a.b+c@example.org"),
        ('The motto is "We are not done".', "What is the motto?", "We are not done"),
        ("The drill costs $79.", "What's the price of the drill?", "$79"),
        ("The recital is at 7 pm.", "Where is the recital?", None),
        ("There are 48 hens in the barn and 35 in the yard.", "How many hens in the barn?", "48"),
        ("Hi, this is Dana ❤️", "What's my name?", "Dana"),
        ("My birthday is Sept. 12, 1990.", "When is my birthday?", "Sept. 12, 1990"),
        ("My seat is 4A. His seat is 4B.", "What is my seat?", "4A"),
        ("I have a dog. His name is Rex.", "What is my name?", None),
        ("My password is tiger99.", "How do I reset my password?", None),
        ("My PIN is 4821.", "Is my PIN 1234?", "4821"),
        ("My balance is -$50.", "What is my balance?", "-$50"),
        ("My order is AB-12, can you check it?", "What is my order?", "AB-12"),
        ("My order AB-12 hasn't come.", "What is my order?", "AB-12"),
        ("My email is sam@example.org.", "What is my wife's email?", None),
        ("My name is Sam. I'm Canadian.", "What is my name?", "Sam"),
        ("My password is marzipan. My password is wrong.", "What is my password?", "marzipan"),
        ("My bay is 4. My gate is 9. Sorry, I meant 5 for the bay.", "What is my gate?", "9"),
        ("My bay is 4. My bay is 5. My bay is not 5.", "What is my bay?", None),
    ],
)
def test_a_value_is_copied_exactly_or_not_at_all(statement, question, expected):
    fact = told(statement).ask(question)
    assert (fact and fact.value) == expected
    if fact:
        assert (fact.source, fact.source[slice(*fact.span)]) == (statement, expected)


@pytest.mark.parametrize(
    "message",
    [
        "Is Ana's locker 47?",
        "is anas locker 47",
        "Ana's locker is 47?",
        "Ana's locker is not 47.",
        "Ana's locker isn’t 47",
        "Remind me of Ana's locker.",
        "Is there a key under the mat",
        "Suppose Ana's locker is 47.",
        "Forget my PIN.",
        "whats my pin",
        "Okay, thanks!",
        "",
    ],
)
def test_a_question_or_a_denial_stores_no_fact(message):
    assert told(message).facts() == []


def test_a_key_is_a_product_of_primes_and_admits_by_gcd():
    memory = Memory()
    ana, ben = memory.tell("Ana's locker is 47 and Ben's is 52.")
    assert (ana.slot, ben.slot) == (("ana", "locker"), ("ben", "locker"))
    best, rival = memory.explain("What is Ben's locker?")
    assert best.primes.keys() == {"ben", "locker"} and rival.primes.keys() == {"locker"}
    assert math.gcd(best.gcd, ben.key) == best.gcd
    assert math.gcd(best.gcd, ana.key) == rival.gcd


def test_next_prime_agrees_with_the_sieve():
    primes = first_primes(3000).tolist()
    assert list(map(next_prime, [1, *primes[:-1]])) == primes


@pytest.mark.parametrize(
    "correction",
    [
        "Ana's locker is 63.",
        "Actually, it's 63.",
        "Sorry, make that 63.",
        "Sorry, I meant 63.",
        "The caretaker switched it to 63.",
        "Ana's locker is not 47, it is 63.",
        "Ana's locker changed to 63.",
        "Her locker is 63, not 47.",
    ],
)
def test_a_later_value_replaces_an_earlier_one(correction):
    memory = told("Ben's locker is 52.", "Ana's locker is 47.", "A: Noted.", correction)
    fact = memory.ask("What is Ana's locker?")
    assert values(memory.history(fact)) == ["47", "63"]
    assert values(memory.facts()) == ["52", "63"]


def test_values_of_other_kinds_do_not_replace_each_other():
    memory = told("The recital is on Friday.", "The recital is at 7 pm.")
    assert values(memory.facts()) == ["Friday", "7 pm"]


def test_a_denial_takes_a_fact_back():
    memory = told("My locker is 47.", "My desk is 9.", "My locker is not 47.")
    assert (answer(memory, "What's my locker?"), values(memory.facts())) == (None, ["9"])


def test_my_and_your_resolve_by_speaker():
    memory = told("My extension is 4410.", "A: My extension is 9002.")
    assert answer(memory, "What's my extension?") == "4410"
    assert answer(memory, "What's your extension?") == "9002"
    assert answer(memory, "What's your extension?", "assistant") == "4410"


def test_a_wrong_read_back_changes_nothing():
    memory = told("My locker is 47.", "A: Got it, your locker is 74.")
    assert (answer(memory, "What's my locker?"), values(memory.facts())) == ("47", ["47"])


def test_a_forgotten_fact_takes_its_history_and_spares_its_neighbour():
    memory = told("Ana's locker is 47 and Ben's is 52.", "Cy's desk is 63.", "Ana's locker is 63.")
    memory.forget(memory.ask("What is Ana's locker?"))
    assert answer(memory, "What is Ana's locker?") is None
    assert answer(memory, "What is Cy's desk?") == "63"
    ben = memory.ask("What is Ben's locker?")
    assert (ben.value, "47" in ben.source) == ("52", False)


def test_another_memorys_fact_forgets_nothing_here():
    ours, theirs = told("My locker is 47."), told("My locker is 52.")
    ours.forget(theirs.facts()[0])
    assert values(ours.facts()) == ["47"]


def test_answers_stay_exact_in_a_crowd_and_at_a_distance():
    memory = told("The safe's code is 0451.")
    owners = [f"{a}{b}{c}na" for a in "BDKLM" for b in ("a", "o", "u") for c in "lmrtvz"]
    things = ["locker", "desk", "badge", "room", "seat", "bay", "gate", "bunk"]
    slots = [(owner, thing) for owner in owners for thing in things]
    for number, (owner, thing) in enumerate(slots[1:], 1):
        memory.tell(f"{owner}'s {thing} is {10_000 + number}.")
    for number, (owner, thing) in list(enumerate(slots))[::7]:
        expected = str(10_000 + number) if number else None
        assert answer(memory, f"What is {owner}'s {thing}?") == expected
    assert answer(memory, "What is the safe's code?") == "0451"


@pytest.mark.parametrize(
    "call",
    [
        lambda: Memory().tell(None),
        lambda: Memory().tell("a" * 2_000_001),
        lambda: Memory().tell("Hi", speaker=" "),
        lambda: Memory().ask(b"what"),
        lambda: Memory().forget("47"),
        lambda: Memory(scope=7),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(CubbyError):
        call()


def test_any_text_can_be_told_asked_and_forgotten():
    dice, memory = random.Random(0), Memory()
    pieces = [
        *"?.,:;\"'()\n\0-$é東😀",
        *"is Ana 's not and 47 it she my a.m. what locker the".split(),
    ]
    for _ in range(400):
        text = "".join(dice.choice(pieces) + dice.choice(["", " ", " "]) for _ in range(9))
        found = [*memory.tell(text, dice.choice(["user", "assistant"])), memory.ask(text)]
        for fact in filter(None, found):
            assert fact.value and fact.source[slice(*fact.span)] == fact.value
            if dice.random() < 0.2:
                memory.forget(fact)
                assert not memory.holds(fact)


def test_a_denied_value_can_still_be_forgotten():
    memory = told("My PIN is 4821.", "My PIN is not 4821.")
    [denied] = memory.facts(past=True)
    memory.forget(denied)
    assert memory.facts(past=True) == []


def test_a_system_prompt_can_describe_the_user():
    memory = Memory()
    memory.tell("The user's name is Sam.", "system")
    assert answer(memory, "What is my name?") == "Sam"


def test_what_the_assistant_asks_for_is_the_users_and_what_it_offers_is_not():
    memory = told("A: Please provide your order number.", "55120", "A: Call us on 555-0100.")
    assert answer(memory, "What is my order number?") == "55120"
    assert answer(memory, "What is my phone number?") is None
