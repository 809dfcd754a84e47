"""OpenAI's protocol: models, completions and chat completions."""

import itertools
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, field_validator

from cubbylm.errors import CubbyError
from cubbylm.model import Model
from cubbylm.serve import limits
from cubbylm.serve.bodies import Json, Route, event, streamed, whole
from cubbylm.serve.choices import Choice, Delta, chat_logprobs, completion_logprobs
from cubbylm.serve.fields import Limit, Messages, Rivals, Sampling, example, first_limit, only
from cubbylm.serve.refusals import Refused
from cubbylm.serve.sessions import Sessions
from cubbylm.session import Session


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Choosing(Sampling):
    max_tokens: Limit = None
    n: int | None = Field(1, ge=1, le=limits.CHOICES)
    stop: str | Annotated[list[str], Field(fail_fast=True)] | None = None
    stream_options: StreamOptions | None = None
    logit_bias: Annotated[Json | None, only()] = None

    @field_validator("stop", mode="before")
    @classmethod
    def _few(cls, stop: object) -> object:
        if isinstance(stop, list) and len(stop) > limits.STOPS:
            raise CubbyError(f"there are at most {limits.STOPS} sequences")
        return stop

    @property
    def stops(self) -> list[str]:
        return _listed(self.stop or [])


class Completion(Choosing):
    model_config = example(model="cubbylm", prompt="Thank you", temperature=0)

    prompt: str | Annotated[list[str], Field(fail_fast=True)] | None = None
    logprobs: Rivals = None
    echo: bool | None = False
    suffix: Annotated[str | None, only()] = None

    @field_validator("prompt", mode="before")
    @classmethod
    def _text(cls, prompt: object) -> object:
        if prompt == []:
            raise CubbyError("the list is empty")
        if isinstance(prompt, list) and isinstance(prompt[0], int | list):
            raise CubbyError("send text, since token ids do not say whose tokenizer made them")
        return prompt

    @property
    def prompts(self) -> list[str]:
        return _listed(self.prompt or "")


class Chat(Choosing):
    model_config = example(
        model="cubbylm",
        messages=[
            {"role": "user", "content": "My locker is 47."},
            {"role": "user", "content": "What is my locker?"},
        ],
    )

    messages: Annotated[Messages, Field(min_length=1)]
    max_completion_tokens: Limit = None
    logprobs: bool | None = False
    top_logprobs: Rivals = None
    response_format: Annotated[Json | None, only({"type": "text"})] = None
    tool_choice: Annotated[str | Json | None, only("none", "auto")] = None
    function_call: Annotated[str | Json | None, only("none", "auto")] = None


def _listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def openai_routes(sessions: Sessions) -> APIRouter:
    router, served = APIRouter(prefix="/v1", route_class=Route), sessions.served

    @router.get("/models")
    async def models() -> Json:
        """The one model."""
        return {"object": "list", "data": [await card(served.name)]}

    @router.get("/models/{_:path}", include_in_schema=False)
    async def card(_: str) -> Json:
        return {
            "id": served.name,
            "object": "model",
            "created": served.since,
            "owned_by": "cubbylm",
        }

    @router.post("/completions")
    async def completions(body: Completion, request: Request) -> Response:
        """Continue a prompt, to the end of its message at most."""
        return await _answer(request, body, lambda: _Completing(body, sessions))

    @router.post("/chat/completions")
    async def chat(body: Chat, request: Request) -> Response:
        """Reply to the last message: a stated fact, "I don't know.", or small talk."""
        return await _answer(request, body, lambda: _Chatting(body, sessions))

    return router


def reply_choice(
    session: Session, seed: int | None, heat: float, rivals: int, limit: int, stops: list[str]
) -> Choice:
    """A reply is chosen whole, from several attempts, before any of it is sent."""
    return Choice(session.spell(session.reply(seed, heat).text, "assistant", rivals), limit, stops)


def conversation(sessions: Sessions, model: Model, messages: Messages) -> tuple[Session, int]:
    """A session to reply in, and how many tokens it read."""
    session = sessions.passing(messages, model, sessions.served.blocks())
    if not session.messages():
        raise CubbyError("there is no message to reply to")
    return session, len(model.encode(messages)) - 2  # less the boundaries


class _Answer:
    """Whatever can be refused is refused on construction. The choices are made as they are read."""

    prefix: str
    kinds: tuple[str, str]  # of the whole, and of a chunk

    def __init__(self, body: Choosing, sessions: Sessions) -> None:
        self.model, self._name = sessions.served.model, sessions.served.name
        self._reports_usage = bool(body.stream_options and body.stream_options.include_usage)
        self._usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}

    def choices(self) -> Iterator[Json]:
        """Each whole choice; or, in a stream, the chunks of each."""
        raise NotImplementedError

    def count(self, kind: str, tokens: int) -> None:
        self._usage[kind] += tokens
        self._usage["total_tokens"] += tokens

    def whole(self) -> Json:
        return self._head(self.kinds[0]) | {"choices": self.choices(), "usage": self._usage}

    def events(self) -> Iterator[str]:
        head = self._head(self.kinds[1]) | ({"usage": None} if self._reports_usage else {})
        for chunk in self.choices():
            yield event(head | {"choices": [chunk]})
        if self._reports_usage:
            yield event(head | {"choices": [], "usage": self._usage})
        yield "data: [DONE]\n\n"

    def _head(self, kind: str) -> Json:
        name = f"{self.prefix}-{secrets.token_hex(12)}"
        return {"id": name, "object": kind, "created": int(time.time()), "model": self._name}


async def _answer(request: Request, body: Choosing, make: Callable[[], _Answer]) -> Response:
    if body.stream:
        return await streamed(request, lambda: make().events())
    return await whole(request, lambda: make().whole())


class _Completing(_Answer):
    prefix, kinds = "cmpl", ("text_completion", "text_completion")

    def __init__(self, body: Completion, sessions: Sessions) -> None:
        super().__init__(body, sessions)
        self._body, self._limit = body, first_limit(body.max_tokens, 16)
        self._blocks = sessions.served.blocks()
        if len(body.prompts) * (body.n or 1) > limits.ALL_CHOICES:
            raise Refused("prompt", f"their number times n is at most {limits.ALL_CHOICES:,}")
        for prompt in body.prompts:
            size = len(self.model.encode(prompt)) - 3  # less the marks
            if body.echo and size > limits.MAX_TOKENS:
                raise Refused("prompt", f"one to echo has at most {limits.MAX_TOKENS:,} tokens")
            self.count("prompt_tokens", size)

    def choices(self) -> Iterator[Json]:
        body, rivals, indexes = self._body, self._body.logprobs or 0, itertools.count()
        for prompt in body.prompts:
            session = self.model.session(profile=self._blocks)
            echoed = session.spell(prompt, rivals=rivals) if body.echo else []
            for seed, index in zip(body.seeds(body.n or 1), indexes, strict=False):
                tokens = session.generate(prompt, self._limit + 1, seed, None, rivals, body.heat)
                choice = Choice(tokens, self._limit, body.stops)
                deltas = itertools.chain(Choice(echoed, len(echoed)), self._never_empty(choice))
                if body.stream:
                    offset = 0
                    for delta in deltas:
                        yield self._part(index, delta, offset, None)
                        offset += sum(len(token.text) for token in delta.tokens)
                # Nothing is left of a choice that was streamed.
                rest = Delta.joined(deltas)
                yield self._part(index, rest, 0, choice.finish_reason)
                self.count("completion_tokens", choice.spent)

    def _never_empty(self, choice: Choice) -> Iterator[Delta]:
        """Evaluation harnesses drop the last entry unseen, so it must not be the prompt's."""
        deltas = iter(choice)
        if first := next(deltas, None):
            yield first
            yield from deltas
        elif self._limit and choice.first:
            yield Delta("", [choice.first._replace(text="")])

    def _part(self, index: int, delta: Delta, offset: int, reason: str | None) -> Json:
        words, is_asked = self.model.vocabulary, self._body.logprobs is not None
        logprobs = completion_logprobs(delta.tokens, offset, words) if is_asked else None
        return {"index": index, "text": delta.text, "logprobs": logprobs, "finish_reason": reason}


class _Chatting(_Answer):
    prefix, kinds = "chatcmpl", ("chat.completion", "chat.completion.chunk")

    def __init__(self, body: Chat, sessions: Sessions) -> None:
        super().__init__(body, sessions)
        self._body = body
        self._session, size = conversation(sessions, self.model, body.messages)
        self.count("prompt_tokens", size)

    def choices(self) -> Iterator[Json]:
        body, rivals = self._body, self._body.top_logprobs or 0
        limit = first_limit(body.max_completion_tokens, body.max_tokens)
        for index, seed in enumerate(body.seeds(body.n or 1)):
            bare = {"index": index, "logprobs": None, "finish_reason": None}
            if body.stream:
                yield bare | {"delta": {"role": "assistant", "content": ""}}
            choice = reply_choice(self._session, seed, body.heat, rivals, limit, body.stops)
            if body.stream:
                for delta in choice:
                    yield bare | {"delta": {"content": delta.text}} | self._logprobs(delta)
                last: Json = {"delta": {}}
            else:
                made = Delta.joined(choice)
                message = {"role": "assistant", "content": made.text, "refusal": None}
                last = {"message": message} | self._logprobs(made)
            yield bare | last | {"finish_reason": choice.finish_reason}
            self.count("completion_tokens", choice.spent)

    def _logprobs(self, delta: Delta) -> Json:
        if not self._body.logprobs:
            return {}
        content = chat_logprobs(delta.tokens, self.model.vocabulary)
        return {"logprobs": {"content": content, "refusal": None}}
