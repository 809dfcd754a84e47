"""One generated answer, cut at its limit or stop, with log probabilities in OpenAI's forms."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cubbylm.results import Token
from cubbylm.serve.bodies import Json
from cubbylm.tokens.spelling import MARKS
from cubbylm.tokens.vocabulary import Vocabulary


class Delta(NamedTuple):
    """Some more text, and the tokens that end in it."""

    text: str
    tokens: list[Token]

    @classmethod
    def joined(cls, deltas: Iterable["Delta"]) -> "Delta":
        made = list(deltas)
        return cls("".join(each.text for each in made), [t for each in made for t in each.tokens])


class Choice:
    """Yields text as it is made, holding back only what could be the start of a stop sequence.

    `tokens` may run one past the limit, which shows whether the message had ended.
    """

    def __init__(self, tokens: Iterable[Token], limit: int, stops: Sequence[str] = ()) -> None:
        self._tokens, self._limit, self._stops = tokens, limit, [each for each in stops if each]
        self.finish_reason = "stop"
        self.spent = 0  # tokens generated, with those that a stop cut away
        self.first: Token | None = None  # even if it is the mark that ends the message

    def __iter__(self) -> Iterator[Delta]:
        held, sent = "", 0
        waiting: deque[tuple[int, Token]] = deque()  # each with its offset
        for token in self._written():
            waiting.append((sent + len(held), token))
            held += token.text
            if found := [(at + len(s), at) for s in self._stops if (at := held.find(s)) >= 0]:
                held = held[: min(found)[1]]
                end = sent + len(held)
                waiting = deque(
                    (at, each._replace(text=each.text[: end - at]))
                    for at, each in waiting
                    if at < end
                )
                break
            if clear := self._clear(held):
                text, held, sent = held[:clear], held[clear:], sent + clear
                ready = []
                # A token with no text is part of the character at its offset.
                while waiting and waiting[0][0] + (len(waiting[0][1].text) or 1) <= sent:
                    ready.append(waiting.popleft()[1])
                yield Delta(text, ready)
        if waiting:
            yield Delta(held, [token for _, token in waiting])

    def _written(self) -> Iterator[Token]:
        for token in self._tokens:
            self.first = self.first or token
            if token.id < MARKS:
                return
            if self.spent == self._limit:
                self.finish_reason = "length"
                return
            self.spent += 1
            yield token

    def _clear(self, text: str) -> int:
        """How much of the text no stop sequence can start in."""
        starts = (at for at in range(len(text)) for s in self._stops if s.startswith(text[at:]))
        return next(starts, len(text))


def _logprob(votes: int, token: Token) -> float:
    return math.log(votes / token.total)


def completion_logprobs(tokens: Sequence[Token], first: int, words: Vocabulary) -> Json:
    offsets = itertools.accumulate((len(token.text) for token in tokens), initial=first)
    return {
        "tokens": [token.text for token in tokens],
        "token_logprobs": [_logprob(token.votes, token) for token in tokens],
        "top_logprobs": [
            {
                token.text if rival == token.id else words.label(rival): _logprob(votes, token)
                for rival, votes in (*token.rivals, (token.id, token.votes))
            }
            for token in tokens
        ],
        "text_offset": list(offsets)[:-1],
    }


def chat_logprobs(tokens: Sequence[Token], words: Vocabulary) -> list[Json]:
    def entry(token: Token, rival: int, votes: int) -> Json:
        is_own = rival == token.id
        text = token.text if is_own else words.label(rival)
        raw = _bytes_of(token, words) if is_own else words.tokens[rival]
        return {"token": text, "logprob": _logprob(votes, token), "bytes": list(raw)}

    return [
        entry(token, token.id, token.votes)
        | {"top_logprobs": [entry(token, *rival) for rival in token.rivals]}
        for token in tokens
    ]


def _bytes_of(token: Token, words: Vocabulary) -> bytes:
    """Joined, they are the text. So a message's opening space goes, and what a stop cut off."""
    raw = words.tokens[token.id]
    if raw.decode(errors="ignore").encode() == raw:
        return token.text.encode()
    return raw if token.text.startswith(" ") else raw.removeprefix(b" ")
