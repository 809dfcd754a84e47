"""What recall knows of English. The lists in this folder are model-written."""

import functools
from collections import defaultdict
from importlib import resources

import Stemmer

# Words that carry grammar, not content, by tag.
_GRAMMAR = {
    "the": "the a an this these those some any each every another",
    "be": "is are was were be been being am 'm 're",
    "have": "has have had having got get gets getting gotten 've",
    "aux": "do does did will would shall should can could must might may 'll 'd gonna ca wo",
    "prep": """in on at to from for of with by into onto about as under over behind beside near
        between inside outside above below beneath before after until till til through via per
        across around against during since off up down out than within @""",
    "and": "and or & plus",
    "but": """but so because though although while whereas if unless since then whilst cos cause
        that""",
    "wh": "what which who whom whose where when why how whats wheres whos whens hows",
    "not": "not n't never dont doesnt didnt isnt arent wasnt werent cant cannot wont hasnt havent",
    "me": "i me my mine myself we us our ours im ive i'm",
    "you": "you your yours youre u ur",
    "it": """he him his hes she her hers shes it its they them their theirs theyre thats""",
    "aside": """actually now instead correction sorry oops wait no nope yes yeah yep ok okay oh ah
        um hmm well hey hi hello thanks thank please pls btw fyi just also too really very quite
        still already again anyway anyways apparently basically currently usually always exactly
        only there here both all ever even maybe probably definitely finally afterwards later
        meanwhile noted sure lol haha ugh anymore ones someone somebody something anyone anything
        somewhere itself himself herself mostly honestly obviously luckily sadly weirdly oddly
        following""",
}
TAGS = {word: tag for tag, words in reversed(_GRAMMAR.items()) for word in words.split()}
POSSESSIVES = frozenset("my our your his her its their".split())
GENDERS = dict.fromkeys(("he", "him", "his", "hes"), "male")
GENDERS |= dict.fromkeys(("she", "her", "hers", "shes"), "female")
THEIRS = frozenset("his her hers their theirs".split())
PLURALS = frozenset("they them their theirs theyre".split())
TITLES = frozenset("mr mrs ms miss dr prof professor sir st mt".split())
ABBREVIATIONS = frozenset("mr mrs ms dr prof st mt ext apt approx vs jr op vol".split())
BEFORE_NUMBERS = frozenset(
    "no jan feb mar apr jun jul aug sep sept oct nov dec rs ave rd p.o".split()
)
NUMBERS = frozenset(
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
    ninety hundred thousand million dozen half twice""".split()
)
CLOCK = frozenset("am pm a.m. p.m. noon midday midnight o'clock".split())
# "Under the sink" is a place, and "the sink" another.
TELLING = frozenset(
    "under behind beside near inside outside above below beneath between within every".split()
)
# "My order is late" says how it is, not which it is.
STATES = frozenset(
    """wrong incorrect invalid expired missing lost stolen broken damaged late delayed stuck locked
    blocked full empty fine ready great terrible secret private""".split()
)
DAYS = frozenset("today tomorrow yesterday tonight weekend morning afternoon evening".split())

_stemmer = functools.partial(Stemmer.Stemmer, "english", 0)  # one can't be shared by threads


def _lines(name: str) -> list[str]:
    return (resources.files(__name__) / f"{name}.txt").read_text("utf-8").splitlines()


_VERB_LINES = [line.split() for line in _lines("verbs")]
_BASES = {form: base for base, *forms in _VERB_LINES[1:] for form in forms}


@functools.lru_cache(1 << 16)
def stem(word: str) -> str:
    return _stemmer().stemWord(_BASES.get(word, word)) if word.isalpha() else word


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


VERBS = stems(" ".join(_VERB_LINES[0])) | {stem(line[0]) for line in _VERB_LINES[1:]}
CHANGES = stems(
    """actually now instead correction correct sorry oops wait change move update switch swap
    reschedule push postpone shift bump scratch typo mean mistake wrong misread new nope rather
    raise drop revise rename replace rebook reassign relocate delay extend upgrade
    increase lower reduce cut scrap"""
)
"""Words that announce a correction. They are no part of a slot's name."""


def _related() -> dict[str, frozenset[str]]:
    groups: dict[str, frozenset[str]] = defaultdict(frozenset)
    for group in map(stems, _lines("related")):
        for word in group:
            groups[word] |= group - {word}
    return dict(groups)


def _kinds() -> tuple[dict[str, tuple[str, ...]], dict[str, frozenset[str]]]:
    kinds: dict[str, tuple[str, ...]] = defaultdict(tuple)
    names: dict[str, frozenset[str]] = defaultdict(frozenset)
    for line in _lines("kinds"):
        heading, members = line.split(":")
        for member in members.split():
            kinds[member] += (heading.split()[0],)
            names[member] |= stems(heading)
    return dict(kinds), dict(names)


RELATED = _related()
KINDS, KIND_NAMES = _kinds()
"""By word: the kinds of thing that it is, and the stems that a question could call them by."""


def gender(word: str) -> str | None:
    found = {"male", "female"}.intersection(KINDS.get(word, ()))
    return found.pop() if len(found) == 1 else None
