"""Errors, in the shape that OpenAI's clients expect."""

from collections.abc import Mapping
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette import exceptions
from starlette.requests import ClientDisconnect

from cubbylm.errors import CubbyError, MemoryFileError, ProfileFileError
from cubbylm.serve.managing import NoSuchFact

KINDS = (CubbyError, exceptions.HTTPException, RequestValidationError, ClientDisconnect, Exception)
_CODES = {401: "invalid_api_key", 413: "request_too_large", 429: "rate_limit_exceeded"}


class Refused(HTTPException):
    """A 400 that names the field at fault."""

    def __init__(self, param: str | None, message: str) -> None:
        super().__init__(400, f"{param}: {message}" if param else message)
        self.param = param

    @classmethod
    def invalid(cls, problem: Mapping[str, Any]) -> "Refused":
        """From one of Pydantic's errors."""
        field, *within = problem["loc"] or [None]
        if problem["type"] == "json_invalid":
            return cls(None, f"the body is not valid JSON, at character {field}")
        if not isinstance(field, str):
            return cls(None, "the body must be a JSON object, sent as application/json")
        place = field + "".join(f"[{at}]" for at in within if isinstance(at, int))
        return cls(place, problem["msg"].removeprefix("Value error, "))


def refusal(status: int, message: str, param: str | None = None) -> JSONResponse:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    readable = message.encode(errors="replace").decode()
    error = {"message": readable, "type": kind, "param": param, "code": _CODES.get(status)}
    return JSONResponse({"error": error}, status)


async def explained(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = Refused.invalid(problem | {"loc": problem["loc"][1:]})  # less "body" or "path"
    if isinstance(error, Refused):
        return refusal(400, error.detail, error.param)
    if isinstance(error, exceptions.HTTPException):
        hint = "; /docs lists the routes" * (error.detail == "Not Found")
        return refusal(error.status_code, error.detail + hint)
    if isinstance(error, MemoryFileError | ProfileFileError):  # its path is not the client's affair
        kind = "memory" if isinstance(error, MemoryFileError) else "profile"
        return refusal(503, f"the {kind} file cannot be used: {str(error).rpartition(': ')[2]}")
    if isinstance(error, CubbyError):
        return refusal(404 if isinstance(error, NoSuchFact) else 400, str(error))
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the client left")
    return refusal(500, "the server failed")
