"""Dialogues from templates, for what written ones hold too little of: crowds and long histories."""

import itertools
import random
from collections.abc import Callable

from cubbylm.recall import english
from cubbylm.recall.rows import Row

_NAMES = sorted(
    word.title()
    for word, kinds in english.KINDS.items()
    if kinds in (("male",), ("female",)) and english.stem(word) not in english.VERBS
)
_THINGS = """locker desk seat badge room bay gate table shelf bunk tent pager cabin ticket bib crate
    hook lane booth extension account policy invoice voucher""".split()
_NUMBERED = ["Customer {}", "user{}", "Unit {}", "Team {}", "Client{}", "guest {}", "Flat {}"]
_MEASURED = [("weighs", "kg"), ("holds", "litres"), ("takes", "minutes"), ("costs", "euros")]
_COMPOUNDS = "member gym door bike order booking staff library parking loyalty garage alarm".split()
_PLACES = """cellar porch barn library studio attic canteen lobby yard chapel workshop harbour
    market pantry orchard gym balcony clinic depot terrace""".split()
_STATEMENTS = [
    "{owner} {thing} is {value}.", "{owner} {thing} is {value}", "{owner} {thing}: {value}",
    "{who} has {thing} {value}.", "{value} is {owner} {thing}.", "The {thing} of {who} is {value}.",
    "Remember that {owner} {thing} is {value}.", "The {thing} for {who} is {value}.",
    "{who} was given {thing} {value}.", "{owner} {thing} number is {value}.",
]  # fmt: skip
_SECONDS = [" and {owner} is {value}.", ", {owner} is {value}.", " and {owner} {thing} is {value}."]
_CORRECTIONS = [
    "Actually, {owner} {thing} is {value}.", "{owner} {thing} is now {value}.",
    "{owner} {thing} changed to {value}.", "Correction: {owner} {thing} is {value}.",
    "{owner} {thing} is {value}.", "{who} moved to {thing} {value}.",
]  # fmt: skip
_QUESTIONS = [
    "What is {owner} {thing}?", "Which {thing} is {owner}?", "what's {owner} {thing} again",
    "{owner} {thing}?", "Which {thing} does {who} have?", "What's {owner} {thing} number?",
    "Remind me of {owner} {thing}.", "Tell me the {thing} for {who}.",
]  # fmt: skip
_NOT_FACTS = ["Is {owner} {thing} {value}?", "{owner} {thing} is not {value}."]
_READ_BACKS = [
    "Got it, {owner} {thing} is {value}.",
    "So {who} has {thing} {value}.",
    "{value}, noted.",
]
_MOVES = [
    "walked to", "went to", "hurried to", "is in", "drove to", "headed to", "returned to", "ran to",
    "came back to", "wandered over to", "moved to", "has gone to", "travelled to", "strolled into",
    "trudged to", "went over to", "ventured into", "proceeded to", "is back in", "cycled to",
]  # fmt: skip
_RELATIONS = [
    "is left of", "is right of", "is opposite", "is ahead of", "is uphill from", "is taller than",
    "is downstream of", "is older than", "is north of", "is west of", "reports to", "sits with",
]  # fmt: skip
_DETAILS = ["name", "email", "phone number", "postcode", "PIN", "seat", "room", "extension"]
_NUMBERS = "order account phone ticket card booking member policy room tracking".split()
_REQUESTS = ["What is your {}?", "Please provide your {}.", "Can I have your {}?", "And your {}?"]
_KIN = "mum mom dad wife husband sister brother son daughter aunt boss friend neighbour".split()
_SELVES = "Irish Brazilian Korean Dutch Kenyan Catholic vegan tired left-handed retired".split()
_AFTERTHOUGHTS = [
    "Sorry, I meant {value} for the {thing}.", "Oops, the {thing} should be {value}.",
    "Make that {value} for my {thing}.", "Wrong {thing}, it's {value}.",
]  # fmt: skip
_GOODS = [thing + "s" for thing in _THINGS]
_STUFF = "sand gravel rice paint wax clay oats cement wool resin".split()
_LISTS = [  # opening | item | joint | last joint; the question; the labels
    ("{} ordered |{value} {label}|, | and ", "How many {label} did {owner} order?", _GOODS),
    ("{}'s job needs |{value} of {label}|, | and ", "How much {label} does {owner} need?", _STUFF),
    ("{} |{label} {value}| | ", "what is {owner}'s {label}", _THINGS),
    ("{}: |{label} {value}|, |, ", "What is {owner}'s {label}?", _THINGS),
    ("There are |{value} in the {label}|, | and ", "How many are in the {label}?", _PLACES),
]
_STANCES = [  # and whether the first value still stands; None for a quotation
    ("{slot} is not {old}.", False), ("{slot} isn't {old} any more.", False),
    ("{slot} was cancelled.", False), ("{slot} is no longer {old}.", False),
    ("{slot} is not {new}.", True), ("I thought {slot} was {new}.", True),
    ("if {slot} is {new}, I will be late.", True), ("I wonder if {slot} is {new}.", True),
    ("is {slot} {new}?", True), ("{slot} was never {new}.", True),
    ('{who} {says} "{slot} is {new}."', None), ("I wish {slot} were {new}.", True),
]  # fmt: skip
_TASTES = {
    "music": "folk classical Irish techno", "food": "Greek spicy Korean fried",
    "films": "horror French silent war", "weather": "cold windy hot",
}  # fmt: skip
_HOW_TO = ["How do I change {} {}?"]
_THEN = ["Then ", "Next, ", "Later ", "After lunch ", "And then ", "After that, ", ""]


def made_up_name(dice: random.Random) -> str:
    syllables = (dice.choice("bdfgklmnprstvz") + dice.choice("aeiou") for _ in range(3))
    return "".join(syllables).title() if dice.random() < 0.5 else dice.choice(_NAMES)


def _values(dice: random.Random) -> Callable[[], str]:
    """Distinct values of one length, so that none holds another."""
    digits = dice.choice([2, 2, 3, 4, 6])
    numbers = iter(dice.sample(range(10 ** (digits - 1), 10**digits), 40))
    prefix = dice.choice(["", "", "", "B", "KX-"])
    return lambda: f"{prefix}{next(numbers)}"


def crowd(dice: random.Random) -> Row:
    """Several owners of several things, with corrections and read-backs."""
    people = [made_up_name(dice) for _ in range(dice.randint(2, 4))]
    things = dice.sample(_THINGS, dice.randint(1, 3))
    if dice.random() < 0.25:
        people = [f"{people[0]} {made_up_name(dice)}", f"{people[0]} {people[1]}", people[-1] + "a"]
    elif dice.random() < 0.25:
        sort = dice.choice(_NUMBERED)
        people = [sort.format(number) for number in dice.sample(range(1, 10), len(people))]
    if dice.random() < 0.25:
        things = [f"{each} {things[0]}" for each in dice.sample(_COMPOUNDS, 2)]
    value, known, messages, said = _values(dice), {}, [], []

    def filled(frames: list[str], who: str, thing: str) -> str:
        said.append(value())
        return dice.choice(frames).format(who=who, owner=who + "'s", thing=thing, value=said[-1])

    for _ in range(dice.randint(1, 7)):
        who, thing = slot = dice.choice(people), dice.choice(things)
        if slot not in known and dice.random() < 0.1:
            messages.append(("user", filled(_NOT_FACTS, *slot)))
            continue
        text = filled(_CORRECTIONS if slot in known else _STATEMENTS, *slot)
        known[slot] = said[-1]
        other = dice.choice(people)
        if text.startswith(f"{who}'s {thing} is") and other != who and dice.random() < 0.5:
            text = text.rstrip(".") + filled(_SECONDS, other, thing)
            known[other, thing] = said[-1]
        messages.append(("user", text))
        if dice.random() < 0.1:
            messages.append(("assistant", filled(_READ_BACKS, *slot)))
    is_known = known and dice.random() < 0.5
    slot = dice.choice(list(known)) if is_known else (dice.choice(people), dice.choice(things))
    question = ("user", filled(_QUESTIONS, *slot))
    answer = known.get(slot)
    return Row("crowd", [*messages, question], answer, [each for each in said if each != answer])


def numbered(dice: random.Random) -> Row:
    """Things known by a number, which is no value."""
    thing, (verb, unit), value = dice.choice(_THINGS), dice.choice(_MEASURED), _values(dice)
    owner = dice.choice(["", "", made_up_name(dice) + "'s "])
    names = [f"{owner}{thing} {number}" for number in dice.sample(range(1, 400), 4)]
    known = {name: f"{value()} {unit}" for name in names[1:]}
    told = [("user", f"{name[0].upper()}{name[1:]} {verb} {each}.") for name, each in known.items()]
    asked = dice.choice(names)
    question = f"{dice.choice(['What', 'How much'])} does {asked} {verb[:-1]}?"
    answer = known.pop(asked, None)
    return Row("numbered", [*told, ("user", question)], answer, list(known.values()))


def speakers(dice: random.Random) -> Row:
    """ "My" and "your" change their meaning with the speaker."""
    things, value, known, told = dice.sample(_THINGS, 2), _values(dice), {}, []
    slots = list(itertools.product(("user", "assistant", made_up_name(dice)), things))

    def phrase(speaker: str, owner: str, thing: str) -> str:
        whose = "my" if owner == speaker else "your" if owner.islower() else owner + "'s"
        return f"{whose} {thing}"

    for slot in dice.sample(slots, dice.randint(1, 4)):
        speaker, known[slot] = dice.choice(["user", "assistant"]), value()
        told.append((speaker, f"{phrase(speaker, *slot).capitalize()} is {known[slot]}."))
    speaker, slot = dice.choice(["user", "user", "assistant"]), dice.choice([*slots, *known])
    answer = known.pop(slot, None)
    question = f"{dice.choice(['What is', 'Tell me'])} {phrase(speaker, *slot)}?"
    return Row("speakers", [*told, (speaker, question)], answer, list(known.values()))


def whereabouts(dice: random.Random) -> Row:
    """People come and go, alone or in pairs. The latest place is asked for."""
    people, lines = dice.sample(_NAMES, dice.randint(2, 5)), []
    where: dict[str, str] = {}
    for _ in range(dice.randint(2, 8)):
        party = dice.sample(people, 1 + (dice.random() < 0.3))
        pronoun = "he" if english.gender(party[0].lower()) == "male" else "she"
        subjects = [" and ".join(party)]
        subjects += [dice.choice(_THEN) + ("they" if party[1:] else pronoun)] * (
            dice.random() < 0.3
        )
        for subject in subjects:
            place, move = dice.choice(_PLACES), dice.choice(_MOVES)
            move = move.replace("is ", "are ").replace("has ", "have ") if party[1:] else move
            lines.append(f"{subject[0].upper()}{subject[1:]} {move} the {place}.")
            where |= dict.fromkeys(party, place)
    who = dice.choice(people)
    if dice.random() < 0.15:
        lines.append(f"{who} used to {dice.choice(['be', 'work', 'stay'])} in the shed.")
    question = dice.choice(["Where is {}?", "Where's {} now?", "Where can I find {}?"]).format(who)
    told = [" ".join(lines)] if dice.random() < 0.5 else lines
    return Row("whereabouts", [("user", each) for each in (*told, question)], where.get(who), [])


def roles(dice: random.Random) -> Row:
    """A chain of things in one relation, where only their order tells the roles apart."""
    are_people = dice.random() < 0.5
    chain = dice.sample(_NAMES if are_people else [f"the {place}" for place in _PLACES], 3)
    relation, wh = dice.choice(_RELATIONS), "Who" if are_people else "What"
    lines = [f"{one} {relation} {other}." for one, other in itertools.pairwise(chain)]
    at, (verb, rest) = dice.randrange(3), relation.split(" ", 1)
    if dice.random() < 0.5:
        question, partner = f"{wh} {relation} {chain[at]}?", at - 1
    elif verb == "is":
        question, partner = f"{wh} is {chain[at]} {rest}?", at + 1
    else:
        question, partner = f"{wh} does {chain[at]} {verb[:-1]} {rest}?", at + 1
    told = [("user", line[0].upper() + line[1:]) for line in dice.sample(lines, 2)]
    answer = chain[partner].removeprefix("the ") if 0 <= partner < 3 else None
    return Row("crossed", [*told, ("user", question)], answer, [])


def lists(dice: random.Random) -> Row:
    """Several values in one breath, each told apart only by the word beside it."""
    owner, numbers = made_up_name(dice), dice.sample(range(100, 1000), 3)
    frame, question, labels = dice.choice(_LISTS)
    unit = dice.choice(["", *(" " + unit for _, unit in _MEASURED)]) * ("many" not in question)
    *told, untold = dice.sample(labels, dice.randint(3, 4))
    known = {label: f"{number}{unit}" for label, number in zip(told, numbers, strict=False)}
    opening, item, joint, last = frame.split("|")
    *items, final = (item.format(label=label, value=each) for label, each in known.items())
    text = opening.format(owner) + joint.join(items) + last + final
    asked = dice.choice([*told, *told, untold])
    messages = [("user", text), ("user", question.format(owner=owner, label=asked))]
    answer = known.pop(asked, None)
    return Row("lists", messages, answer, list(known.values()))


def details(dice: random.Random) -> Row:
    """The user's own details beside a relative's, and a correction that names which it means."""
    things, value = dice.sample(_DETAILS, 2), _values(dice)
    owners = ["my", f"my {dice.choice(_KIN[:8])}'s", dice.choice(["his", "her", "my boss's"])]
    slots = list(itertools.product(owners, things))

    def made_up(thing: str) -> str:
        name, phone = made_up_name(dice), f"555-{dice.randrange(1000, 9999)}"
        forms = {"name": name, "email": f"{name.lower()}@example.org", "phone number": phone}
        return forms.get(thing) or value()

    stated = dice.sample(slots[:2] if dice.random() < 0.5 else slots, dice.randint(1, 2))
    known = {slot: made_up(slot[1]) for slot in stated}
    told = [f"{whose.capitalize()} {thing} is {each}." for (whose, thing), each in known.items()]
    if dice.random() < 0.3 and (slot := dice.choice(slots[:2])) in known:
        known[slot] = made_up(slot[1])
        told.append(dice.choice(_AFTERTHOUGHTS).format(thing=slot[1], value=known[slot]))
    told += [f"I'm {dice.choice(_SELVES)}."] * (dice.random() < 0.3)
    if dice.random() < 0.3:
        told.append(f"{' '.join(stated[0]).capitalize()} is {dice.choice(sorted(english.STATES))}.")
    if dice.random() < 0.2:
        told.insert(0, f"I have a {dice.choice([*_KIN[5:], 'cat', 'horse', 'dog'])}.")
    asked = dice.choice([*slots, *known, *known, *((whose, stated[0][1]) for whose in owners)])
    answer = known.pop(asked, None)
    frame = dice.choice(["What is {} {}?"] * 5 + ["Is {} {} " + made_up(asked[1]) + "?", *_HOW_TO])
    messages = [("user", each) for each in (*told, frame.format(*asked))]
    if dice.random() < 0.15 and told[0].startswith("My "):
        messages[0] = "system", told[0].replace("My ", "The user's ")
    answer = None if frame in _HOW_TO else answer
    return Row("details", messages, answer, list(known.values()))


def interview(dice: random.Random) -> Row:
    """The assistant asks, and the user answers with the bare value."""
    *things, unasked = (f"{each} number" for each in dice.sample(_NUMBERS, dice.randint(2, 4)))
    value = _values(dice)
    known, messages = {thing: value() for thing in things}, []
    for thing, each in known.items():
        answer = dice.choice(["{}", "{}", "It's {}.", "Sure, {}"]).format(each)
        messages += [("assistant", dice.choice(_REQUESTS).format(thing)), ("user", answer)]
    asked = dice.choice([*things, unasked])
    wanted = known.pop(asked, None)
    question = ("user", f"What is my {asked}?")
    return Row("interview", [*messages, question], wanted, list(known.values()))


def stances(dice: random.Random) -> Row:
    """A second mention that takes the value back, or that only seems to change it."""
    thing, value = (
        dice.choice([*_THINGS, *_DETAILS[2:], *(f"{n} number" for n in _NUMBERS)]),
        _values(dice),
    )
    owner, first = dice.choice(["my", "my", "the", made_up_name(dice) + "'s"]), value()
    frame, stands = dice.choice(_STANCES)
    owner = "my" if stands is None else owner
    who, says = made_up_name(dice), dice.choice(["said,", "says:", "wrote", "texted me,"])
    second = frame.format(slot=f"{owner} {thing}", old=first, new=value(), who=who, says=says)
    told = [f"{owner} {thing} is {first}."] * (is_told := dice.random() < 0.7) + [second]
    if dice.random() < 0.5:
        told.insert(dice.randrange(3), f"My {dice.choice(_KIN)} is {dice.choice(_SELVES)}.")
    said = [("user", each[0].upper() + each[1:]) for each in (*told, f"What is {owner} {thing}?")]
    return Row("stances", said, first if stands is not False and is_told else None, [])


def tastes(dice: random.Random) -> Row:
    """A taste that is later reversed, or joined by its opposite for another thing."""
    (old, new), kind = (
        dice.sample([["love", "like", "enjoy"], ["hate", "dislike"]], 2),
        dice.choice([*_TASTES]),
    )
    first, second = dice.choice(old), dice.choice(new)
    one, other = (
        dice.choices(_TASTES[kind].split(), k=2)
        if dice.random() < 0.5
        else [dice.choice(_TASTES[kind].split())] * 2
    )
    noun, asked = dice.choice(["", " " + kind]), dice.choice([first, second])
    told = [
        f"I {first} {one}{noun}.",
        f"{dice.choice(['', 'Now ', 'Honestly '])}I {second} {other}{noun}.",
    ]
    answer = other if asked == second else one if one != other else None
    said = [("user", each) for each in (*told, f"What {kind} do I {asked}?")]
    return Row("tastes", said, answer, [], (f"{answer}{noun}",) * bool(answer))


def generated_rows(count: int, dice: random.Random) -> list[Row]:
    makers = [crowd] * 5 + [whereabouts] * 3 + [roles, speakers, lists, details, stances] * 2
    makers += [numbered, interview, tastes, details]
    return [dice.choice(makers)(dice) for _ in range(count)]
