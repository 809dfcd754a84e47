"""OpenAI's Responses API, for text. Nothing is stored, so each request brings its conversation."""

import secrets
import time
from collections import deque
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, field_validator

from cubbylm.errors import CubbyError
from cubbylm.serve.bodies import Json, Route, event, streamed, whole
from cubbylm.serve.choices import chat_logprobs
from cubbylm.serve.fields import Limit, Messages, Rivals, Sampling, example, first_limit, only
from cubbylm.serve.openai import conversation, reply_choice
from cubbylm.serve.sessions import Sessions

_NOT_STORED = only(why="the server stores no responses; send the earlier messages in `input`")
_LOGPROBS = "message.output_text.logprobs"


class TextOptions(BaseModel):
    format: Annotated[Json | None, only({"type": "text"}, why="only plain text is written")] = None


class Respond(Sampling):
    model_config = example(
        model="cubbylm", instructions="The door code is 7731.", input="What is the door code?"
    )

    input: Annotated[Messages, Field(min_length=1, description="Messages, or a user's text.")]
    instructions: str | None = Field(None, description="Read as a first, system message.")
    max_output_tokens: Limit = None
    include: Annotated[list[str], Field(fail_fast=True)] | None = Field(
        None, description=f'Only "{_LOGPROBS}" adds anything.'
    )
    top_logprobs: Rivals = None
    metadata: Annotated[dict[str, str], Field(max_length=16)] | None = None
    text: TextOptions | None = None
    tool_choice: Annotated[str | Json | None, only("none", "auto")] = None
    previous_response_id: Annotated[str | None, _NOT_STORED] = None
    conversation: Annotated[str | Json | None, _NOT_STORED] = None
    background: Annotated[bool | None, only()] = None
    prompt: Annotated[Json | None, only(why="the server stores no prompts")] = None

    @field_validator("input", mode="before", json_schema_input_type=str | list[Json])
    @classmethod
    def _messages(cls, given: object) -> object:
        for item in given if isinstance(given, list) else ():
            if isinstance(item, dict) and item.get("type", "message") != "message":
                raise CubbyError('the model reads only items of the type "message"')
        return [{"role": "user", "content": given}] if isinstance(given, str) else given


def responses_routes(sessions: Sessions) -> APIRouter:
    router = APIRouter(prefix="/v1", route_class=Route)

    @router.post("/responses")
    async def respond(body: Respond, request: Request) -> Response:
        """Reply to the input, as a chat completion does."""
        events = _events(body, sessions)
        if not body.stream:
            return await whole(request, lambda: deque(events, 1)[0][1]["response"])
        numbered = (
            event({"type": kind, "sequence_number": number} | fields, kind)
            for number, (kind, fields) in enumerate(events)
        )
        return await streamed(request, lambda: numbered)

    return router


def _events(body: Respond, sessions: Sessions) -> Iterator[tuple[str, Json]]:
    """Each event's type and fields. The last holds the whole response."""
    model = sessions.served.model
    opening = [{"role": "system", "content": body.instructions}] if body.instructions else []
    session, read = conversation(sessions, model, [*opening, *body.input])
    response = _begun(body, sessions.served.name)
    yield "response.created", {"response": response}
    yield "response.in_progress", {"response": response}

    item: Json = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant"}
    part: Json = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    item |= {"status": "in_progress", "content": []}
    yield "response.output_item.added", {"output_index": 0, "item": item}
    yield "response.content_part.added", place | {"part": part}

    [seed], limit = body.seeds(1), first_limit(body.max_output_tokens)
    choice = reply_choice(session, seed, body.heat, body.top_logprobs or 0, limit, [])
    text, logprobs, wants_logprobs = "", [], _LOGPROBS in (body.include or ())
    for delta in choice:
        more = chat_logprobs(delta.tokens, model.vocabulary) if wants_logprobs else []
        text += delta.text
        logprobs += more
        yield "response.output_text.delta", place | {"delta": delta.text, "logprobs": more}

    status = "completed" if choice.finish_reason == "stop" else "incomplete"
    written = {"text": text, "logprobs": logprobs}
    done = item | {"status": status, "content": [part | written]}
    yield "response.output_text.done", place | written
    yield "response.content_part.done", place | {"part": part | written}
    yield "response.output_item.done", {"output_index": 0, "item": done}
    ending: Json = {"status": status, "output": [done], "usage": _usage(read, choice.spent)}
    if status == "completed":
        ending["completed_at"] = int(time.time())
    else:
        ending["incomplete_details"] = {"reason": "max_output_tokens"}
    yield f"response.{status}", {"response": response | ending}


def _begun(body: Respond, name: str) -> Json:
    return {
        "id": f"resp_{secrets.token_hex(12)}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "model": name,
        "output": [],
        "usage": None,
        "error": None,
        "incomplete_details": None,
        "instructions": body.instructions,
        "max_output_tokens": body.max_output_tokens,
        "metadata": body.metadata or {},
        "temperature": body.heat,
        "top_p": 1,
        "text": {"format": {"type": "text"}},
        "tools": [],
        "tool_choice": body.tool_choice or "auto",
        "parallel_tool_calls": False,
        "store": False,
    }


def _usage(read: int, spent: int) -> Json:
    return {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": spent,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + spent,
    }
