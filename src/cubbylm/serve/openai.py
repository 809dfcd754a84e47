"""OpenAI's protocol: models, completions and chat completions."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import AfterValidator, BaseModel, Field

from cubbylm.errors import CubbyError
from cubbylm.results import Token
from cubbylm.serve import limits
from cubbylm.serve.choices import Choice, chat_logprobs, completion_logprobs
from cubbylm.serve.sessions import Messages, Sessions

Json = dict[str, Any]
Limit = Annotated[int | None, Field(ge=0, le=limits.MAX_TOKENS)]
Rivals = Annotated[int | None, Field(ge=0, le=limits.RIVALS)]
Part = Callable[[list[Token], int], Json]
"""The fields of a choice or a chunk, from its tokens and their offset in its text."""


def _only(*harmless: object) -> AfterValidator:
    """For a field that asks for what this model cannot do, unless it has such a value."""

    def check(value: object) -> object:
        if value and value not in harmless:
            raise CubbyError("this is not supported")
        return value

    return AfterValidator(check)


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Sampling(BaseModel):
    model: str = Field("", description="Any name reaches the one model that is served.")
    max_tokens: Limit = None
    temperature: float | None = Field(
        1, ge=0, le=2, description="0 is greedy. Any other value samples the votes as they are."
    )
    seed: int | None = None
    n: int | None = Field(1, ge=1, le=limits.CHOICES)
    stop: str | list[str] | None = None
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    logit_bias: Annotated[Json | None, _only()] = None

    @property
    def stops(self) -> list[str]:
        stops = [self.stop] if isinstance(self.stop, str) else self.stop or []
        if len(stops) > limits.STOPS:
            raise CubbyError(f"stop has at most {limits.STOPS} sequences")
        return stops

    def seeds(self) -> list[int | None]:
        """One for each choice. None is greedy."""
        first = secrets.randbits(62) if self.seed is None else self.seed
        return [
            None if self.temperature == 0 else (first + (number << 40)) % 2**64
            for number in range(self.n or 1)
        ]


class Completion(Sampling):
    prompt: str | list[str] | list[int] | list[list[int]]
    logprobs: Rivals = None
    echo: bool | None = False
    suffix: Annotated[str | None, _only()] = None


class Chat(Sampling):
    messages: Annotated[Messages, Field(min_length=1)]
    max_completion_tokens: Limit = None
    logprobs: bool | None = False
    top_logprobs: Rivals = None
    response_format: Annotated[Json | None, _only({"type": "text"})] = None
    tool_choice: Annotated[str | Json | None, _only("none", "auto")] = None
    function_call: Annotated[str | Json | None, _only("none", "auto")] = None


def openai_routes(sessions: Sessions, name: str) -> APIRouter:
    router, model = APIRouter(prefix="/v1"), sessions.model
    words = model.parts.vocabulary
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "cubbylm"}

    @router.get("/models")
    def models() -> Json:
        """The one model."""
        return {"object": "list", "data": [card]}

    @router.get("/models/{_:path}", include_in_schema=False)
    def model_card(_: str) -> Json:
        return card

    @router.post("/completions")
    def completions(body: Completion) -> Response:
        """Continue a prompt, to the end of its message at most."""
        if body.prompt == []:
            raise CubbyError("prompt is an empty list")
        is_one = isinstance(body.prompt, str) or isinstance(body.prompt[0], int)
        given: list[Any] = [body.prompt] if is_one else list(body.prompt)
        if len(given) * (body.n or 1) > limits.CHOICES:
            raise CubbyError(f"prompts times n is at most {limits.CHOICES}")
        limit, rivals = 16 if body.max_tokens is None else body.max_tokens, body.logprobs or 0
        choices, read = [], 0
        for each in given:
            prompt = each if isinstance(each, str) else model.decode(each).removeprefix(" ")
            session, size = model.session(), len(model.encode(prompt)) - 3  # less the marks
            if body.echo and size > limits.MAX_TOKENS:
                raise CubbyError(f"a prompt to echo has at most {limits.MAX_TOKENS:,} tokens")
            echoed = session.spell(prompt, rivals=rivals) if body.echo else []
            for seed in body.seeds():
                tokens = session.generate(prompt, limit + 1, seed, rivals=rivals)
                made = Choice.of(tokens, limit, body.stops)
                choices.append(made._replace(tokens=echoed + made.tokens))
            read += size

        def part(tokens: list[Token], offset: int) -> Json:
            logprobs = None if body.logprobs is None else completion_logprobs(tokens, offset, words)
            return {"text": "".join(token.text for token in tokens), "logprobs": logprobs}

        return _answer(body, _head("cmpl", "text_completion", name), choices, read, part)

    @router.post("/chat/completions")
    def chat(body: Chat) -> Response:
        """Reply to the last message: a stated fact, "I don't know.", or small talk."""
        session = sessions.passing(body.messages)
        asked = (body.max_completion_tokens, body.max_tokens, limits.MAX_TOKENS)
        limit = next(each for each in asked if each is not None)
        choices = []
        for seed in body.seeds():
            tokens = session.spell(session.reply(seed).text, "assistant", body.top_logprobs or 0)
            choices.append(Choice.of(tokens, limit, body.stops))

        def part(tokens: list[Token], offset: int) -> Json:
            message = {"content": "".join(token.text for token in tokens)}
            message |= {} if offset else {"role": "assistant"}
            logprobs = chat_logprobs(tokens, words) if body.logprobs else None
            return {"delta" if body.stream else "message": message, "logprobs": logprobs}

        head = _head("chatcmpl", "chat.completion" + ".chunk" * bool(body.stream), name)
        return _answer(body, head, choices, len(model.encode(body.messages)) - 2, part)

    return router


def _head(prefix: str, kind: str, name: str) -> Json:
    created = int(time.time())
    return {
        "id": f"{prefix}-{secrets.token_hex(12)}",
        "object": kind,
        "created": created,
        "model": name,
    }


def _answer(body: Sampling, head: Json, choices: list[Choice], read: int, part: Part) -> Response:
    spent = sum(choice.spent for choice in choices)
    usage = {"prompt_tokens": read, "completion_tokens": spent, "total_tokens": read + spent}
    if body.stream:
        chunks = [head | {"choices": [chunk]} for chunk in _chunks(choices, part)]
        if body.stream_options and body.stream_options.include_usage:
            chunks.append(head | {"choices": [], "usage": usage})
        events = [f"data: {each}\n\n" for each in (*map(json.dumps, chunks), "[DONE]")]
        return StreamingResponse(iter(events), media_type="text/event-stream")
    whole = [
        {"index": index, **part(choice.tokens, 0), "finish_reason": choice.finish_reason}
        for index, choice in enumerate(choices)
    ]
    return JSONResponse(head | {"choices": whole, "usage": usage})


def _chunks(choices: list[Choice], part: Part) -> Iterator[Json]:
    for index, choice in enumerate(choices):
        offset, waiting = 0, []
        for token in choice.tokens:
            waiting.append(token)
            if token.text:  # the parts of a character go out together
                yield {"index": index, **part(waiting, offset), "finish_reason": None}
                offset, waiting = offset + len(token.text), []
        yield {"index": index, **part(waiting, offset), "finish_reason": choice.finish_reason}
