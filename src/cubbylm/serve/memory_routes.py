"""The routes of `serve --memory`. They need no language model."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, Field, StrictFloat, StrictInt

from cubbylm.corpus.documents import named_messages, speaker_named
from cubbylm.errors import CubbyError
from cubbylm.recall.memory import MOST_HITS, Memory
from cubbylm.serve import limits, managing, shapes
from cubbylm.serve.bodies import Json, Route, whole
from cubbylm.serve.fields import Scope, Strict, checked_message, example
from cubbylm.serve.memories import Memories
from cubbylm.serve.turns import finishing

Speaker = Annotated[
    str, AfterValidator(speaker_named), Field(description='Any name. It is who "I" stands for.')
]
_LOCKER = "What is my locker?"


class Scoped(Strict):
    model_config = example(scope="example")

    scope: Scope


class Tell(Scoped):
    model_config = example(scope="example", text="My locker is 47.")

    text: str | None = Field(None, description="One message. It is always kept.")
    speaker: Speaker = "user"
    at: str | StrictFloat | None = Field(None, description="ISO 8601 or Unix seconds; else now.")
    messages: list[Annotated[Json, AfterValidator(checked_message)]] | None = Field(
        None,
        max_length=limits.MESSAGES,
        fail_fast=True,
        description='In place of `text`: objects with "role", "content", and perhaps "name" and'
        ' "at". Those that were told before are not kept again.',
    )

    def chat(self) -> list[managing.Said]:
        return [
            (name or (self.speaker if role == "user" else role), text, message.get("at", self.at))
            for message in self.messages or ()
            for role, name, text in named_messages([message])
        ]


class Ask(Scoped):
    model_config = example(scope="example", question=_LOCKER)

    question: str
    speaker: Speaker = "user"


class Search(Ask):
    k: int = Field(5, ge=1, le=MOST_HITS, description="How many messages.")


class Listing(Scoped):
    past: bool = Field(False, description="Also those that were replaced or taken back.")


class Put(Scoped):
    model_config = example(scope="example", entity="Ana", attribute="seat", value="9C")

    entity: str = Field(description='Whose it is; "user" for the one who says "my".')
    attribute: str
    value: str


class Forget(Scoped):
    model_config = example(scope="example", question=_LOCKER)

    id: StrictInt | None = Field(None, description="A fact's.")
    question: str | None = Field(None, description="In place of `id`: its answer is forgotten.")
    speaker: Speaker = "user"


def memory_routes(memories: Memories) -> APIRouter:
    router = APIRouter(prefix="/v1/memory", route_class=Route)

    async def answer(
        request: Request, body: Scoped, work: Callable[[Memory], Json], writes: bool = False
    ) -> Response:
        found = await memories.run(request, body.scope, work, writes)
        return await whole(request, lambda: found)

    @router.post("/tell", responses={200: {"model": shapes.Told}})
    async def tell(body: Tell, request: Request) -> Response:
        """Keep one message or many: all of them, or none."""
        if (body.text is None) == (body.messages is None):
            raise CubbyError("send either `text` or `messages`")

        def work(memory: Memory) -> Json:
            if body.text is None:
                return managing.tell(memory, body.chat())
            return managing.told(1, 1, memory.tell(body.text, body.speaker, body.at))

        return await answer(request, body, work, writes=True)

    @router.post("/ask", responses={200: {"model": shapes.Recalled}})
    async def ask(body: Ask, request: Request) -> Response:
        """The span that answers a question, or null."""

        def work(memory: Memory) -> Json:
            fact = memory.ask(body.question, body.speaker)
            return {"fact": fact and fact.fields()}

        return await answer(request, body, work)

    @router.post("/search", responses={200: {"model": shapes.Found}})
    async def search(body: Search, request: Request) -> Response:
        """The whole messages that bear most on a question, best first."""

        def work(memory: Memory) -> Json:
            hits = memory.search(body.question, body.k, body.speaker)
            return {"hits": map(managing.hit_fields, hits)}

        return await answer(request, body, work)

    @router.post("/facts", responses={200: {"model": shapes.Listed}})
    async def facts(body: Listing, request: Request) -> Response:
        """The scope's facts, oldest first."""
        return await answer(
            request, body, lambda memory: {"facts": map(managing.brief, memory.facts(body.past))}
        )

    @router.post("/put", responses={200: {"model": shapes.Recalled}})
    async def put(body: Put, request: Request) -> Response:
        """Set a slot's value exactly as given."""

        def work(memory: Memory) -> Json:
            return {"fact": memory.put(body.entity, body.attribute, body.value).fields()}

        return await answer(request, body, work, writes=True)

    @router.post("/forget", responses={200: {"model": shapes.Forgotten}})
    async def forget(body: Forget, request: Request) -> Response:
        """Remove a value and its history from every message of the scope."""

        def work(memory: Memory) -> Json:
            fact = managing.find(memory, body.id, body.question, body.speaker)
            with finishing():
                return managing.forget(memory, fact)

        return await answer(request, body, work, writes=True)

    @router.post("/clear", status_code=204)
    async def clear(body: Scoped, request: Request) -> None:
        """Remove everything in the scope."""

        def work(memory: Memory) -> None:
            with finishing():
                memory.clear()

        await memories.run(request, body.scope, work, writes=True)

    return router
