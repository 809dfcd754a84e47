"""One generated answer, cut at its limit or stop, with log probabilities in OpenAI's forms."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cubbylm.results import Token
from cubbylm.text.vocabulary import MARKS, Vocabulary


class Choice(NamedTuple):
    tokens: list[Token]
    finish_reason: str
    spent: int  # tokens generated, with those that a stop cut away

    @classmethod
    def of(cls, tokens: Iterable[Token], limit: int, stops: Sequence[str]) -> "Choice":
        """`tokens` may run one past the limit, which shows whether the message had ended."""
        made = [token for token in itertools.islice(tokens, limit + 1) if token.id >= MARKS]
        kept, text = made[:limit], "".join(token.text for token in made[:limit])
        cuts = [(text.find(stop), len(stop)) for stop in stops if stop and stop in text]
        if not cuts:
            return cls(kept, "length" if len(made) > limit else "stop", len(kept))
        end, length = min(cuts, key=sum)
        placed = list(zip(_offsets(kept, 0), kept, strict=False))
        before = [token._replace(text=token.text[: end - at]) for at, token in placed if at < end]
        return cls(before, "stop", sum(at < end + length for at, _ in placed))


def _offsets(tokens: Sequence[Token], first: int) -> Iterator[int]:
    return itertools.accumulate((len(token.text) for token in tokens), initial=first)


def _logprob(votes: int, token: Token) -> float:
    return math.log(votes / token.total)


def completion_logprobs(tokens: Sequence[Token], first: int, words: Vocabulary) -> dict[str, Any]:
    return {
        "tokens": [token.text for token in tokens],
        "token_logprobs": [_logprob(token.votes, token) for token in tokens],
        "top_logprobs": [
            {
                token.text if rival == token.id else words.spelling(rival): _logprob(votes, token)
                for rival, votes in (*token.rivals, (token.id, token.votes))
            }
            for token in tokens
        ],
        "text_offset": list(_offsets(tokens, first))[:-1],
    }


def chat_logprobs(tokens: Sequence[Token], words: Vocabulary) -> dict[str, Any]:
    def entry(text: str, votes: int, token: Token) -> dict[str, Any]:
        return {"token": text, "logprob": _logprob(votes, token), "bytes": list(text.encode())}

    content = [
        entry(token.text, token.votes, token)
        | {
            "top_logprobs": [
                entry(words.spelling(id_), votes, token) for id_, votes in token.rivals
            ]
        }
        for token in tokens
    ]
    return {"content": content, "refusal": None}
