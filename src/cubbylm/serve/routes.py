"""CubbyLM's own routes."""

import functools
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from cubbylm.corpus.documents import checked_text, parse, role_named
from cubbylm.errors import CubbyError
from cubbylm.serve import shapes
from cubbylm.serve.bodies import Json, Route, whole
from cubbylm.serve.fields import Messages, example
from cubbylm.serve.refusals import Refused
from cubbylm.serve.sessions import Sessions
from cubbylm.serve.turns import Result, in_turns
from cubbylm.session import CONFIDENCE, MOST_SUGGESTIONS, Session

# Work within these bounds is done at once: handing it to a thread would cost more.
_SHORT = 1_000  # characters, of a draft and of each message before it
_FEW = 10  # suggestions
_LOCKER = [{"role": "user", "content": "My locker is 47."}]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: object) -> object:
        """Pydantic would go on to list every unknown field, however many there are."""
        known = {field.alias or name for name, field in cls.model_fields.items()}
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                raise Refused(ascii(name)[1:-1], "there is no such field")
        return given


class Opening(Strict):
    model_config = example(messages=_LOCKER)

    messages: Messages = []


class InConversation(Opening):
    session: str | None = Field(None, description="A session's id, in place of `messages`.")


class Suggest(InConversation):
    model_config = example(text="I would like t", complete=True)

    text: str = Field(description="The draft. A final space asks for the next word.")
    k: int = Field(3, ge=1, le=MOST_SUGGESTIONS, description="How many words.")
    role: str | None = Field(None, description="Who is typing; by default, whoever's turn it is.")
    complete: bool = Field(False, description="Also give the rest of the phrase.")
    confidence: float = Field(
        CONFIDENCE, ge=0, le=1, description="How likely that must be to be right, or it is empty."
    )
    explain: bool = Field(False, description="Also give the opened cells and the votes' sources.")

    @property
    def is_short(self) -> bool:
        return len(self.text) <= _SHORT and self.k <= _FEW and not (self.explain or self.messages)


class Recall(InConversation):
    model_config = example(messages=_LOCKER, question="What is my locker?")

    question: str
    role: str = "user"


class Score(Opening):
    model_config = example(text="Have a nice day.", pieces=True)

    text: str | None = Field(None, description="In place of `messages`.")
    pieces: bool = Field(False, description="Also give the bits of each piece of `text`.")
    copies: bool = Field(
        False, alias="copy", description="Bring in the pointer, so that repetition costs less."
    )


class Message(Strict):
    model_config = example(content="What is my locker?", reply=True)

    content: str
    role: str = "user"
    reply: bool = Field(False, description="Answer it, and add the answer too.")


async def _done(request: Request, work: Callable[[], Result], is_short: bool) -> Result:
    return work() if is_short else await in_turns(request, work)


def own_routes(sessions: Sessions) -> APIRouter:
    router, served = APIRouter(prefix="/v1", route_class=Route), sessions.served

    async def in_conversation(
        request: Request, body: InConversation, work: Callable[[Session], Json], is_short: bool
    ) -> Response:
        if body.session is None:
            found = await _done(
                request, lambda: work(sessions.passing(body.messages, served.model)), is_short
            )
        elif body.messages:
            raise CubbyError("send `session` or `messages`, not both")
        else:
            async with sessions.use(body.session, request) as kept:
                is_short &= kept.session.longest <= _SHORT  # recall reads a fact's sentence again
                found = await _done(request, lambda: work(kept.session), is_short)
        return JSONResponse(found)

    @router.post("/suggest", responses={200: {"model": shapes.Suggested}})
    async def suggest(body: Suggest, request: Request) -> Response:
        """Whole words for the end of a draft. Accepting one gives `draft[:start] + text`."""
        work = functools.partial(_suggestions, body=body)
        return await in_conversation(request, body, work, body.is_short)

    @router.post("/score", responses={200: {"model": shapes.Scored}})
    async def score(body: Score, request: Request) -> Response:
        """How well a text or a conversation fits, in bits, with the end of each message."""
        if (body.text is None) == (not body.messages):
            raise CubbyError("send either `text` or `messages`")
        if body.pieces and body.text is None:
            raise CubbyError("`pieces` needs `text`")

        def work() -> Json:
            model, text = served.model, body.text
            found = model.score(body.messages if text is None else text, copy=body.copies)._asdict()
            if body.pieces:
                found["pieces"] = model.surprises(text or "", copy=body.copies)
            return found

        return await whole(request, work)

    @router.post("/recall", responses={200: {"model": shapes.Recalled}})
    async def recall(body: Recall, request: Request) -> Response:
        """The stated fact that answers a question, or null."""

        def work(session: Session) -> Json:
            fact = session.memory.ask(body.question, body.role)
            return {"fact": fact and fact.fields()}

        return await in_conversation(request, body, work, is_short=False)

    @router.get("/board")
    async def board(request: Request) -> Response:
        """The board's shape, and each cell's tokens."""
        model = served.model
        rows, columns = model.parts.reader.board.filled.shape
        return await whole(
            request, lambda: {"rows": rows, "columns": columns, "cells": model.board()}
        )

    @router.post("/sessions", status_code=201)
    async def open_session(request: Request, body: Opening | None = None) -> dict[str, str]:
        """Keep a conversation, so that a keystroke need not send it again."""
        given = body.messages if body else []
        messages = await _done(request, lambda: parse(given).messages, not given)
        name, size = sessions.open(), sum(len(content) for _, content in messages)
        kept = sessions.find(name)
        try:
            with sessions.room(kept, len(messages), size):
                await _done(request, lambda: kept.session.add_all(messages), not messages)
        except BaseException:
            sessions.close(name)
            raise
        return {"id": name}

    @router.get("/sessions/{session}")
    async def read_session(session: str, request: Request) -> Response:
        """Its messages and current facts."""
        async with sessions.use(session, request) as kept:
            held = kept.session
            return await whole(
                request, lambda: {"messages": held.messages(), "facts": held.facts()}
            )

    @router.post("/sessions/{session}/messages")
    async def add_message(session: str, body: Message, request: Request) -> Response:
        """Add a finished message."""
        role, content = role_named(body.role), checked_text(body.content)

        def work() -> Json:
            kept.session.add(role, content)
            if not body.reply:
                return {"reply": None, "fact": None}
            text, fact = kept.session.reply()
            kept.session.add("assistant", text)
            return {"reply": text, "fact": fact and fact.fields()}

        async with sessions.use(session, request) as kept:
            with sessions.room(kept, 1 + body.reply, len(content)):
                return JSONResponse(await in_turns(request, work))

    @router.delete("/sessions/{session}/facts/{number}", status_code=204)
    async def forget(session: str, number: int, request: Request) -> None:
        """Forget a fact."""
        async with sessions.use(session, request) as kept:
            if not await in_turns(request, lambda: kept.session.forget(number)):
                raise HTTPException(404, "the session has no such fact")

    @router.delete("/sessions/{session}", status_code=204)
    async def close_session(session: str) -> None:
        """Drop a session and all that it holds."""
        sessions.close(session)

    return router


def _suggestions(session: Session, body: Suggest) -> Json:
    asked = body.text, body.k, body.role
    found: Json = {}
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
        ghost = session.ghost(body.text, body.role, body.confidence)
        found |= {"completion": ghost.text, "completion_probability": ghost.probability}
    return found
