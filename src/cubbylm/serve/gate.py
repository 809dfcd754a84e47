"""What every request must pass before a route sees it, and the shape of a refusal."""

import secrets
from dataclasses import dataclass

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cubbylm.serve import limits

_LOCAL = ("localhost", "127.0.0.1", "[::1]")
_CODES = {401: "invalid_api_key", 413: "request_too_large", 429: "rate_limit_exceeded"}
_TOO_LARGE = f"a request's body is at most {limits.BODY:,} bytes"
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def refusal(status: int, message: str, param: str | None = None) -> JSONResponse:
    """An error as OpenAI's clients expect one."""
    kind = "server_error" if status >= 500 else "invalid_request_error"
    readable = message.encode(errors="replace").decode()
    error = {"message": readable, "type": kind, "param": param, "code": _CODES.get(status)}
    return JSONResponse({"error": error}, status)


@dataclass
class Gate:
    app: ASGIApp
    api_key: str | None
    host: str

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
        return await answer(scope, counted, with_headers)

    def _refused(self, headers: Headers, path: str) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name, _, port = host.rpartition(":")
        # Any web page can point a name of its own at loopback. A key is what it cannot have.
        if not self.api_key and (name if port.isdecimal() else host) not in (*_LOCAL, self.host):
            return refusal(403, "this server answers only to its loopback name")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "requests from other origins are refused")
        if self.api_key and path.startswith("/v1/"):
            scheme, _, key = headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(key.encode("latin-1"), self.api_key.encode())
            if not (is_right and scheme.lower() == "bearer"):
                return refusal(401, "the key in `Authorization: Bearer KEY` is missing or wrong")
        if int(headers.get("content-length", 0)) > limits.BODY:
            return refusal(413, _TOO_LARGE)
        return None
