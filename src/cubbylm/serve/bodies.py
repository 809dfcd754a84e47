"""Read and write JSON a little at a time, as one call on a large body would stall every client."""

import json
import json.scanner
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from time import perf_counter
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from cubbylm.serve.refusals import Refused
from cubbylm.serve.turns import SMALL_BODY, TURN, in_turns

Json = dict[str, Any]

_BATCH = 65_536  # characters of an answer that are sent together
_ITEMS = 16  # of a list, encoded together
_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class _PythonDecoder(json.JSONDecoder):
    """The scanner in C cannot be paused."""

    def __init__(self) -> None:
        super().__init__()
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]


class _Request(Request):
    shape: TypeAdapter[Any]

    async def json(self) -> Any:
        """A large body comes back validated, and FastAPI takes it as it is."""
        body = await self.body()
        if len(body) <= SMALL_BODY:
            return json.loads(body)
        try:
            return await in_turns(
                self, lambda: self.shape.validate_python(json.loads(body, cls=_PythonDecoder))
            )
        except ValidationError as error:
            raise Refused.invalid(error.errors()[0]) from None


class Route(APIRoute):
    """Parses and validates a large `body` in turns."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        shape: TypeAdapter[Any] = TypeAdapter(get_type_hints(self.endpoint).get("body", Any))

        async def handle(given: Request) -> Response:
            request = _Request(given.scope, given.receive)
            request.shape = shape
            return await handler(request)

        return handle


async def whole(request: Request, make: Callable[[], Json]) -> Response:
    """One JSON object. An iterator in it is a list, whose items are made as they are sent."""
    batches = _batches(lambda: _encoded(make()), float("inf"))
    first = await in_turns(request, lambda: next(batches))
    if len(first) < _BATCH:
        return Response(first, media_type="application/json")
    return StreamingResponse(_sent(request, first, batches), media_type="application/json")


async def streamed(request: Request, make: Callable[[], Iterable[str]]) -> Response:
    """Server-sent events. Those of one turn go out together."""
    batches = _batches(make, TURN)
    first = await in_turns(request, lambda: next(batches))  # a refusal still has its status
    return StreamingResponse(_sent(request, first, batches), media_type="text/event-stream")


def event(data: Json, name: str | None = None) -> str:
    # In ASCII, as some clients would end the line at a Unicode line separator.
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


async def _sent(request: Request, first: bytes, rest: Iterator[bytes]) -> AsyncIterator[bytes]:
    batch = first
    try:
        while batch:
            yield batch
            batch = await in_turns(request, lambda: next(rest, b""))
    except ClientDisconnect:
        return


def _batches(make: Callable[[], Iterable[str]], seconds: float) -> Iterator[bytes]:
    batch, size, began = [], 0, perf_counter()
    for piece in make():
        batch.append(piece)
        size += len(piece)
        if size >= _BATCH or perf_counter() - began > seconds:
            yield "".join(batch).encode()
            batch, size, began = [], 0, perf_counter()
    yield "".join(batch).encode()


def _encoded(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield "{"
        for at, (name, each) in enumerate(value.items()):
            yield f"{',' * bool(at)}{_dumps(name)}:"
            yield from _encoded(each)
        yield "}"
    elif isinstance(value, Iterator):
        yield "["
        for at, each in enumerate(value):
            yield "," * bool(at)
            yield from _encoded(each)
        yield "]"
    elif isinstance(value, list):
        yield "["
        for at in range(0, len(value), _ITEMS):
            yield "," * bool(at) + _dumps(value[at : at + _ITEMS])[1:-1]
        yield "]"
    else:
        yield _dumps(value)
