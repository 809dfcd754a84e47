"""CubbyLM's own routes."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from cubbylm.corpus.documents import checked_text, role_named
from cubbylm.errors import CubbyError
from cubbylm.serve import shapes
from cubbylm.serve.names import slot_names
from cubbylm.serve.sessions import Messages, Sessions
from cubbylm.session import MOST_SUGGESTIONS, Session

_SHORT = 2_000  # characters
Result = TypeVar("Result")


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Opening(Strict):
    messages: Messages = []


class InConversation(Opening):
    session: str | None = Field(None, description="A session's id, in place of `messages`.")


class Suggest(InConversation):
    text: str = Field(description="The draft. A final space asks for the next word.")
    k: int = Field(3, ge=1, le=MOST_SUGGESTIONS, description="How many words.")
    role: str | None = Field(None, description="Who is typing; by default, whoever's turn it is.")
    complete: bool = Field(False, description="Also give the rest of the phrase.")
    explain: bool = Field(False, description="Also give the opened cells and the votes' sources.")


class Recall(InConversation):
    question: str
    role: str = "user"


class Score(Opening):
    text: str | None = Field(None, description="In place of `messages`.")
    pieces: bool = Field(False, description="Also give the bits of each piece of `text`.")


class Message(Strict):
    content: str
    role: str = "user"
    reply: bool = Field(False, description="Answer it, and add the answer too.")


def own_routes(sessions: Sessions) -> APIRouter:
    router, model = APIRouter(prefix="/v1"), sessions.model

    @contextlib.contextmanager
    def conversation(body: InConversation) -> Iterator[Session]:
        if body.session is None:
            yield sessions.passing(body.messages)
        elif body.messages:
            raise CubbyError("send `session` or `messages`, not both")
        else:
            with sessions.use(body.session) as session:
                yield session

    async def done(work: Callable[[], Result], session: str | None, is_short: bool) -> Result:
        """Short work stays on this thread: a hand-over costs more, and scatters the heap."""
        is_busy = session is not None and sessions.is_busy(session)
        return work() if is_short and not is_busy else await run_in_threadpool(work)

    @router.post("/suggest", responses={200: {"model": shapes.Suggested}})
    async def suggest(body: Suggest) -> JSONResponse:
        """Whole words for the end of a draft. Accepting one gives `draft[:start] + text`."""

        def work() -> JSONResponse:
            with conversation(body) as session:
                return JSONResponse(_suggestions(session, body))

        return await done(work, body.session, not body.messages and len(body.text) <= _SHORT)

    @router.post("/score", responses={200: {"model": shapes.Scored}})
    def score(body: Score) -> dict[str, Any]:
        """How many bits a text or a conversation takes, with the end of each message."""
        if (body.text is None) == (not body.messages):
            raise CubbyError("send either `text` or `messages`")
        if body.pieces and body.text is None:
            raise CubbyError("`pieces` needs `text`")
        found = model.score(body.messages if body.text is None else body.text)._asdict()
        return found | ({"pieces": model.surprises(body.text or "")} if body.pieces else {})

    @router.post("/recall", responses={200: {"model": shapes.Recalled}})
    def recall(body: Recall) -> dict[str, Any]:
        """The stated fact that answers a question, or null."""
        with conversation(body) as session:
            fact = session.memory.ask(body.question, body.role)
        return {"fact": fact and fact.fields()}

    @router.get("/board")
    def board() -> dict[str, Any]:
        """The board's shape, and each cell's tokens."""
        rows, columns = model.parts.reader.board.filled.shape
        return {"rows": rows, "columns": columns, "cells": model.board()}

    @router.post("/sessions", status_code=201)
    async def open_session(body: Opening | None = None) -> dict[str, str]:
        """Keep a conversation, so that a keystroke need not send it again."""
        messages = body.messages if body else []
        return {"id": await done(lambda: sessions.open(messages), None, not messages)}

    @router.get("/sessions/{session}")
    def read_session(session: str) -> dict[str, Any]:
        """Its messages and current facts."""
        with sessions.use(session) as kept:
            messages, facts = kept.messages(), kept.memory.facts()
        named = zip(facts, slot_names(facts, messages), strict=True)
        fields = [fact.fields(with_source=False) | {"name": name} for fact, name in named]
        return {"messages": messages, "facts": fields}

    @router.post("/sessions/{session}/messages")
    async def add_message(session: str, body: Message) -> dict[str, Any]:
        """Add a finished message."""
        message = role_named(body.role), checked_text(body.content)
        is_short = not body.reply and len(body.content) <= _SHORT
        reply = await done(lambda: sessions.add(session, [message], body.reply), session, is_short)
        text, fact = reply or (None, None)
        return {"reply": text, "fact": fact and fact.fields()}

    @router.delete("/sessions/{session}/facts/{number}", status_code=204)
    def forget(session: str, number: int) -> None:
        """Forget a fact."""
        with sessions.use(session) as kept:
            fact = next((each for each in kept.memory.facts() if each.id == number), None)
            if fact is None:
                raise HTTPException(404, "the session has no such fact")
            kept.memory.forget(fact)

    @router.delete("/sessions/{session}", status_code=204)
    async def close_session(session: str) -> None:
        """Drop a session and all that it holds."""
        sessions.close(session)

    return router


def _suggestions(session: Session, body: Suggest) -> dict[str, Any]:
    asked = body.text, body.k, body.role
    found: dict[str, Any] = {}
    if body.explain:
        found["cells"], supports = session.explain(*asked)
        found["suggestions"] = [
            each.suggestion._asdict()
            | {"votes": {"contexts": each.contexts, "pointer": each.pointer, "slot": each.slot}}
            | {"source": each.source and each.source._asdict(), "cell": each.cell}
            for each in supports
        ]
    else:
        found["suggestions"] = [each._asdict() for each in session.suggest(*asked)]
    if body.complete:
        found["completion"] = session.complete(body.text, body.role)
    return found
