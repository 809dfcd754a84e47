"""Find what a secret's name introduces, which may be any ordinary word."""

import itertools
import re
from collections.abc import Iterable, Iterator
from importlib import resources

from cubbylm.corpus.identifiers import Value, units_in, words_in

_LETTER = r"[^\W\d_\u0e00-\u0eff\u3040-\u9fff]"  # of a script that has spaces
_START = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"


def section(name: str) -> list[str]:
    text = (resources.files("cubbylm.corpus") / "secret_names.txt").read_text("utf-8")
    return re.sub(r"(?m)^#.*", "", text).partition(f"[{name}]")[2].partition("[")[0].split()


def _any_of(names: Iterable[str]) -> str:
    """Whole words. An underscore may touch one, as in DB_PASSWORD."""
    return _START + _to_end_of(names)


def _to_end_of(names: Iterable[str]) -> str:
    ordered = sorted(names, key=lambda name: (name[0], -len(name)))
    choices = "|".join(  # by first letter, as `re` tries every choice in turn
        f"{first}(?:{'|'.join(name[1:] for name in group)})"
        for first, group in itertools.groupby(ordered, lambda name: name[0])
    )
    choices = choices.replace("_", "[ _-]?").replace("*", _LETTER + "{0,6}+").replace("'", "['’]")
    return rf"(?:{choices})(?:(?!{_LETTER})|(?<!{_LETTER}))"


def _clause(words: int) -> str:
    word = r"(?:[^\s,;.?。、，]|[,;.?](?=\S)){1,256}+"
    return rf"({word}(?:[ \t]++{word}){{0,{words - 1}}}+)"


_SURE, _LOOSE = section("sure"), section("loose")
_NAME = re.compile(rf"(?i)(?=\w){_START}(?:({_to_end_of(_SURE)})|{_to_end_of(_LOOSE)})")
_PART_OF_NAME = re.compile(
    _any_of({part for name in _SURE + _LOOSE for part in (name, max(name.split("_"), key=len))})
)
_LINK = rf"""(?:["'*]*[ \t]*+(?:[:=：—–は是为為]|-\s|{_any_of(section("links"))}))++\s*+"""
_AFTER_SURE = re.compile(rf"(?i)(?:[ \t]++[^\s,;.?!:]{{1,40}}+){{0,4}}?{_LINK}{_clause(24)}")
_AFTER_LOOSE = re.compile(rf"(?i){_LINK}{_clause(6)}")
_JUST_AFTER = re.compile(rf"[ \t]*+{_clause(2)}")
_JUST_BEFORE = re.compile(rf"(?i)(\S+) {_any_of(section('links'))} {_any_of(section('mine'))} \Z")
_END_OF_NEXT_LINE = re.compile(r"[^\n?]{0,80}+\?[ \t]*+\n[^\n]{0,120}?(\S++)[ \t]*+(?=\n|\Z)")
_SHORT_MESSAGE = re.compile(r"\s*+(\S{1,256}+(?:\s++\S{1,256}+){0,5}+)\s*+\Z")
_PLACE = re.compile(
    r"(\b\d{1,5}[a-z]?,?(?: [a-z]{2,6}){0,2}(?: [A-ZÀ-Þ]\w+){2,4}|(?<=\w )[A-ZÀ-Þ]\w{3,} \d{1,4}\b)"
)


def may_hold_name(text: str) -> bool:
    """A test that can be made word by word, which spares most text the search for names."""
    return any(map(_PART_OF_NAME.search, units_in(text)))


def names_in(text: str, start: int, end: int) -> list[re.Match[str]]:
    return list(_NAME.finditer(text, start, end))


def any_sure(names: Iterable[re.Match[str]]) -> bool:
    return any(name[1] for name in names)


def introduced(text: str, names: Iterable[re.Match[str]], is_users: bool) -> Iterator[Value]:
    """The values of those names."""
    for name in names:
        if name[1]:
            first, last = name.span()
            yield from _value(_AFTER_SURE.match(text, last), is_sure=True)
            yield from _value(_JUST_BEFORE.search(text, max(first - 80, 0), first), is_sure=True)
            yield from _value(_JUST_AFTER.match(text, last), is_sure=False)
            yield from _value(_END_OF_NEXT_LINE.match(text, last), is_sure=False)
        elif is_users:
            yield from _value(_AFTER_LOOSE.match(text, name.end()), is_sure=True)


def answer(message: str, is_sure: bool) -> Iterator[Value]:
    """A short message, which follows a request that named a secret."""
    return _value(_SHORT_MESSAGE.match(message), is_sure)


def places(text: str) -> Iterator[Value]:
    """A number beside a name, as in a street address."""
    for place in _PLACE.finditer(text):
        yield from _value(place, is_sure=False)


def _value(found: re.Match[str] | None, is_sure: bool) -> Iterator[Value]:
    if found and (key := " ".join(filter(None, words_in(found[1])))):
        yield Value(*found.span(1), key, is_sure)
