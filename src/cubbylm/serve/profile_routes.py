"""The routes of `serve --profile`."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from cubbylm.errors import CubbyError
from cubbylm.profile import Profile
from cubbylm.serve import limits, shapes
from cubbylm.serve.bodies import Json, Route, whole
from cubbylm.serve.fields import Messages, Strict, example
from cubbylm.serve.turns import Result, finishing, in_turns

_PREFIX = "/v1/profile"


class Learn(Strict):
    model_config = example(text="Ask Zorblax about the refund.")

    text: str | None = Field(None, description="One document, as prose.")
    role: str = Field("user", description="Who wrote `text`.")
    messages: Messages = Field([], description="In place of `text`: one chat.")


class Block(Strict):
    model_config = example(phrases=["cheap", "no refunds"])

    phrases: list[str] = Field(
        min_length=1, max_length=limits.PHRASES, fail_fast=True, description="Or single words."
    )


class Approve(Block):
    model_config = example(phrases=["Thank you for shopping with us."])


class Unlearn(Strict):
    model_config = example(text="Zorblax")

    text: str = Field(description="A word, a phrase, or a document as it is listed.")


def profile_routes(profile: Profile) -> APIRouter:
    router = APIRouter(prefix=_PREFIX, route_class=Route)
    writing = asyncio.Lock()  # writers queue here, where they hold no thread

    async def written(request: Request, work: Callable[[], Result]) -> Result:
        async with writing:
            return await in_turns(request, work)

    @router.post("/learn", responses={200: {"model": shapes.Learned}})
    async def learn(body: Learn, request: Request) -> Json:
        """Learn a text or a chat. Every client's suggestions draw on it from the next key."""
        if (body.text is None) == (not body.messages):
            raise CubbyError("send either `text` or `messages`")
        documents = [body.messages if body.text is None else body.text]
        return {"learned": await written(request, lambda: profile.learn_all(documents, body.role))}

    @router.post("/block", status_code=204)
    async def block(body: Block, request: Request) -> None:
        """Never offer these, whatever holds them."""
        await written(request, lambda: profile.block(*body.phrases))

    @router.post("/approve", status_code=204)
    async def approve(body: Approve, request: Request) -> None:
        """Offer each of these whole, once its first words are typed."""
        await written(request, lambda: profile.approve(*body.phrases))

    @router.get("", responses={200: {"model": shapes.Taught}})
    async def read_profile(
        request: Request, last: Annotated[int, Query(ge=0, le=limits.DOCUMENTS)] = 100
    ) -> Response:
        """The newest 100 documents, or `?last=N`, oldest first; and every phrase."""

        def work() -> Json:
            phrases = {"blocked": profile.blocked(), "approved": profile.approved()}
            return {"documents": iter(profile.documents(last))} | phrases

        return await whole(request, work)

    @router.post("/forget", responses={200: {"model": shapes.Unlearned}})
    async def forget(body: Unlearn, request: Request) -> Json:
        """Remove some text from all that was learned, blocked or approved, and from the file."""
        work = finishing()(lambda: profile.forget(body.text))
        return {"places": await written(request, work)}

    @router.post("/clear", status_code=204)
    async def clear(request: Request) -> None:
        """Remove everything in the profile."""
        await written(request, finishing()(profile.clear))

    return router


def without_profile() -> APIRouter:
    """The same paths, which say what is missing."""
    router = APIRouter(prefix=_PREFIX, include_in_schema=False)

    @router.api_route("", methods=["GET", "POST"])
    @router.api_route("/{action}", methods=["GET", "POST"])
    async def refuse() -> None:
        raise HTTPException(404, "this server learns nothing; start it with --profile FILE")

    return router
