"""CubbyLM's own routes."""

import functools
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from cubbylm.corpus.documents import checked_text, named_messages, role_named, speaker_named
from cubbylm.errors import CubbyError
from cubbylm.serve import shapes
from cubbylm.serve.bodies import Json, Route, whole
from cubbylm.serve.fields import Messages, Scope, Strict, example
from cubbylm.serve.sessions import Sessions
from cubbylm.serve.turns import Result, in_turns
from cubbylm.session import CONFIDENCE, MOST_SUGGESTIONS, Session

# Work within these bounds is done at once: handing it to a thread would cost more.
_SHORT = 1_000  # characters, of a draft and of each message before it
_FEW = 10  # suggestions
_NO_CHARACTER = "\ud800"  # half of one, so it is never listed
_LOCKER = [{"role": "user", "content": "My locker is 47."}]


class Conversation(Strict):
    model_config = example(messages=_LOCKER)

    messages: Messages = Field([])


class Opening(Conversation):
    scope: Scope | None = Field(None, description="Keep it in this scope of `serve --memory`.")


class InConversation(Conversation):
    session: str | None = Field(None, description="A session's id, in place of `messages`.")


class Draft(InConversation):
    model_config = example(text="I would like t")

    text: str = Field(description="The draft. A final space asks for the next word.")
    role: str | None = Field(None, description="Who is typing; by default, whoever's turn it is.")


class Suggest(Draft):
    model_config = example(text="I would like t", complete=True)

    k: int = Field(3, ge=1, le=MOST_SUGGESTIONS, description="How many words.")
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
    name: str | None = Field(None, description="Who asks, where users have names.")


class Score(Conversation):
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
    name: str | None = Field(None, description="Which user, where there are several.")
    reply: bool = Field(False, description="Answer it, and add the answer too.")


async def _done(request: Request, work: Callable[[], Result], is_short: bool) -> Result:
    return work() if is_short else await in_turns(request, work)


def own_routes(sessions: Sessions) -> APIRouter:
    router, served = APIRouter(prefix="/v1", route_class=Route), sessions.served

    async def in_conversation(
        request: Request, body: InConversation, work: Callable[[Session], Json], is_short: bool
    ) -> Response:
        is_short &= not served.profile  # its file may be locked, or have much that is new
        if body.session is None:
            found = await _done(
                request,
                lambda: work(sessions.passing(body.messages, served.model, served.profile)),
                is_short,
            )
        elif body.messages:
            raise CubbyError("send `session` or `messages`, not both")
        else:
            async with sessions.use(body.session, request) as kept:
                is_short &= kept.session.longest <= _SHORT  # recall reads a fact's sentence again
                is_short &= not kept.is_scoped  # its file may be locked
                found = await _done(request, lambda: work(kept.session), is_short)
        return JSONResponse(found)

    @router.post("/suggest", responses={200: {"model": shapes.Suggested}})
    async def suggest(body: Suggest, request: Request) -> Response:
        """Whole words for the end of a draft. Accepting one gives `draft[:start] + text`."""
        work = functools.partial(_suggestions, body=body)
        return await in_conversation(request, body, work, body.is_short)

    @router.post("/letters", responses={200: {"model": shapes.Spelled}})
    async def letters(body: Draft, request: Request) -> Response:
        """The probability of each next character, likeliest first. "" is the message's end."""

        def work(session: Session) -> Json:
            found = session.letters(body.text, body.role)
            return {"letters": found, "other": found[_NO_CHARACTER]}

        return await in_conversation(request, body, work, is_short=False)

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
            fact = session.memory.ask(body.question, body.name or body.role)
            return {"fact": fact and fact.fields()}

        return await in_conversation(request, body, work, is_short=False)

    @router.get("/board")
    async def board(request: Request) -> Response:
        """The board's shape, and each cell's tokens."""
        model = served.model
        rows, columns = model.engine.board.rows, model.engine.board.columns
        return await whole(
            request, lambda: {"rows": rows, "columns": columns, "cells": model.board()}
        )

    @router.post("/sessions", status_code=201)
    async def open_session(request: Request, body: Opening | None = None) -> dict[str, str]:
        """Keep a conversation, so that a keystroke need not send it again."""
        given, scope = (body.messages, body.scope) if body else ([], None)
        messages = await _done(request, lambda: named_messages(given), not given)
        return {"id": await sessions.open(request, messages, scope)}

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
        name = speaker_named(body.name) if body.name else None

        def work() -> Json:
            kept.session.add(role, content, name)
            if not body.reply:
                return {"reply": None, "fact": None}
            text, fact = kept.session.reply()
            kept.session.add("assistant", text)
            return {"reply": text, "fact": fact and fact.fields()}

        async with sessions.use(session, request, writes=True) as kept:
            with sessions.room(kept, 1 + body.reply, len(content)):
                return JSONResponse(await in_turns(request, work))

    @router.delete("/sessions/{session}/facts/{number}", status_code=204)
    async def forget(session: str, number: int, request: Request) -> None:
        """Forget a fact."""
        async with sessions.use(session, request, writes=True) as kept:
            if not await in_turns(request, lambda: kept.session.forget(number)):
                raise HTTPException(404, "the session has no such fact")

    @router.delete("/sessions/{session}", status_code=204)
    async def close_session(session: str) -> None:
        """Drop a session. Only what it told to a scope remains."""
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
