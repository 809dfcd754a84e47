"""What every request must pass before a route sees it."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cubbylm.errors import CubbyError
from cubbylm.serve import limits
from cubbylm.serve.refusals import refusal
from cubbylm.serve.turns import traffic

_LOCAL = ("localhost", "127.0.0.1", "[::1]")
_ORIGIN = re.compile(r"(([a-z][\w+.-]*)://(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?)/?", re.ASCII)
_USUAL_PORTS = {"http": ":80", "https": ":443"}
_TOO_LARGE = f"a request's body is at most {limits.BODY:,} bytes"
_FOREIGN = (
    "the origin {0} is refused; start the server with --allow-origin {0} to admit it."
    " Scheme, host and port must all match, and localhost is not 127.0.0.1"
)
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def origin_named(text: str) -> str:
    """An origin as a browser spells it, or "*" for all."""
    found = _ORIGIN.fullmatch(text.lower())
    if not (found or text == "*"):
        raise CubbyError(f"an origin is like https://example.org:8443, with no path; not {text!r}")
    return found[1].removesuffix(_USUAL_PORTS.get(found[2], "")) if found else text


class CrossOrigin(CORSMiddleware):
    """Leaves other origins to the gate, whose refusal names them."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = Headers(scope=scope).get("origin") if scope["type"] == "http" else None
        is_other = origin is not None and not self.is_allowed_origin(origin)
        await (self.app if is_other else super().__call__)(scope, receive, send)


@dataclass
class Gate:
    app: ASGIApp
    api_key: str | None
    host: str
    origins: Sequence[str]  # those allowed besides its own

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limits.BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answer = self._refused(Headers(scope=scope), scope["path"]) or self.app
        with traffic.request():
            return await answer(scope, counted, with_headers)

    def _refused(self, headers: Headers, path: str) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name, _, port = host.rpartition(":")
        # Any web page can point a name of its own at loopback. A key is what it cannot have.
        if not self.api_key and (name if port.isdecimal() else host) not in (*_LOCAL, self.host):
            return refusal(403, "this server answers only to its loopback name")
        allowed = (f"http://{host}", f"https://{host}", *self.origins)
        if origin is not None and origin.lower() not in allowed and "*" not in allowed:
            return refusal(403, _FOREIGN.format(origin[:200]))
        if self.api_key and path.startswith("/v1/"):
            scheme, _, key = headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(key.encode("latin-1"), self.api_key.encode())
            if not (is_right and scheme.lower() == "bearer"):
                return refusal(401, "the key in `Authorization: Bearer KEY` is missing or wrong")
        if int(headers.get("content-length", 0)) > limits.BODY:
            return refusal(413, _TOO_LARGE)
        return None
