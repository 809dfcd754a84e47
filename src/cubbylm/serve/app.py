"""The application: its routes, its errors and its pages."""

import html
import json
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cubbylm import __version__
from cubbylm.errors import CubbyError
from cubbylm.memory.ranker import Ranker
from cubbylm.model import Model
from cubbylm.serve.gate import Gate, refusal
from cubbylm.serve.openai import openai_routes
from cubbylm.serve.routes import own_routes
from cubbylm.serve.sessions import Sessions
from cubbylm.serve.shapes import Refusal


def create_app(
    model: Model,
    name: str = "cubbylm",
    api_key: str | None = None,
    host: str = "localhost",
    ranker: Ranker | None = None,
) -> FastAPI:
    """Without a key, it answers only requests addressed to loopback or to `host`."""
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="CubbyLM", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Gate, api_key=api_key, host=host)
    sessions = Sessions(model, ranker)
    _warm_up(sessions)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is ready. It needs no key."""
        return {"status": "ok"}

    keyed = [Depends(HTTPBearer(auto_error=False))] if api_key else []  # the gate enforces it
    for router in (own_routes(sessions), openai_routes(sessions, name)):
        app.include_router(router, dependencies=keyed, responses={"4XX": {"model": Refusal}})
    files = StaticFiles(packages=[("cubbylm.serve", "playground")])
    app.mount("/playground", files)

    @app.get("/", include_in_schema=False)
    async def playground(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(_docs_page(app.openapi()))

    for kind in (CubbyError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explained)
    return app


def _warm_up(sessions: Sessions) -> None:
    """Load every kernel now, so that no request waits for one."""
    session = sessions.passing([{"role": "user", "content": "Hello"}])
    session.explain("Hel")
    session.reply()
    sessions.model.score("Hello")


async def _explained(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        hint = "; /docs lists the routes" * (error.detail == "Not Found")
        return refusal(error.status_code, error.detail + hint)
    if isinstance(error, RequestValidationError):
        return _invalid(error.errors()[0])
    if isinstance(error, CubbyError):
        return refusal(400, str(error))
    return refusal(500, "the server failed")


def _invalid(problem: dict[str, Any]) -> Response:
    field, *within = problem["loc"][1:] or [None]
    if problem["type"] == "json_invalid":
        return refusal(400, f"the body is not valid JSON, at character {field}")
    if not isinstance(field, str):
        return refusal(400, "the body must be a JSON object, sent as application/json")
    place = ascii(field)[1:-1] + "".join(f"[{at}]" for at in within if isinstance(at, int))
    return refusal(400, f"{place}: {problem['msg'].removeprefix('Value error, ')}", place)


def _docs_page(schema: dict[str, Any]) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>CubbyLM API</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<link rel="stylesheet" href="playground/style.css"><body class="docs"><h1>CubbyLM API</h1>'
        '<p>From <a href="openapi.json">openapi.json</a>. Offsets count Unicode code points.</p>'
    ]
    for path, methods in schema["paths"].items():
        for method, route in methods.items():
            title, about = (
                html.escape(f"{method.upper()} {path}"),
                html.escape(route["description"]),
            )
            parts.append(f'<section class="card"><h2>{title}</h2><p>{about}</p><dl>')
            if body := route.get("requestBody"):
                shape = body["content"]["application/json"]["schema"]
                name = shape.get("anyOf", [shape])[0]["$ref"].rpartition("/")[2]
                fields = schema["components"]["schemas"][name]["properties"]
                parts += [_field(*each) for each in fields.items()]
            parts.append("</dl></section>")
    return "\n".join(parts)


def _field(name: str, schema: dict[str, Any]) -> str:
    kinds = dict.fromkeys(each.get("type", "object") for each in schema.get("anyOf", [schema]))
    default = f", {json.dumps(schema['default'])} by default" if "default" in schema else ""
    about = f"{' or '.join(kinds)}{default}. {schema.get('description', '')}"
    return f"<dt>{name}</dt><dd>{html.escape(about)}</dd>"
