"""The application: its routes and its pages, behind the gate."""

import mimetypes
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from cubbylm import __version__
from cubbylm.recall.ranker import Ranker
from cubbylm.serve import api_page, refusals
from cubbylm.serve.gate import CrossOrigin, Gate
from cubbylm.serve.memories import Memories
from cubbylm.serve.memory_routes import memory_routes
from cubbylm.serve.profile_routes import profile_routes, without_profile
from cubbylm.serve.shapes import Refusal

if TYPE_CHECKING:
    from cubbylm.serve.served import Served

# The system's registry may say otherwise, and a browser runs no module that is called plain text.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    served: "Served | None",
    api_key: str | None = None,
    host: str = "localhost",
    ranker: Ranker | None = None,
    origins: Sequence[str] = (),
    memories: Memories | None = None,
) -> ASGIApp:
    """Without a key, it answers only requests addressed to loopback or to `host`."""
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="CubbyLM", version=__version__, docs_url=None, redoc_url=None)
    routers = _model_routers(served, ranker, memories) if served else []
    routers += [memory_routes(memories)] if memories else []
    routers += [profile_routes(served.profile) if served and served.profile else without_profile()]

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the server is ready. It needs no key."""
        return {"status": "ok"}

    keyed = [Depends(HTTPBearer(auto_error=False))] if api_key else []  # the gate enforces it
    for router in routers:
        app.include_router(router, dependencies=keyed, responses={"4XX": {"model": Refusal}})
    _add_pages(app, has_playground=served is not None)
    for kind in refusals.KINDS:
        app.add_exception_handler(kind, refusals.explained)

    # Outermost, since a preflight carries no key and a page must be able to read any error.
    gated = Gate(app, api_key, host, origins)
    if not origins:
        return gated
    return CrossOrigin(gated, origins, ("GET", "POST", "DELETE"), allow_headers=["*"])


def _model_routers(
    served: "Served", ranker: Ranker | None, memories: Memories | None
) -> list[APIRouter]:
    """Imported here, so that a server of memories alone loads no compiler."""
    from cubbylm.serve.openai import openai_routes
    from cubbylm.serve.responses import responses_routes
    from cubbylm.serve.routes import own_routes
    from cubbylm.serve.sessions import Sessions

    sessions = Sessions(served, ranker, memories)
    return [routes(sessions) for routes in (own_routes, openai_routes, responses_routes)]


def _add_pages(app: FastAPI, has_playground: bool) -> None:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    # The text box is the one that an exported page has.
    files = StaticFiles(packages=[("cubbylm.serve", "playground"), ("cubbylm.export", "web")])
    app.mount("/playground", files)
    schema = app.openapi()

    @app.get("/", include_in_schema=False)
    async def playground(request: Request) -> Response:
        if not has_playground:
            return RedirectResponse("docs")
        return await files.get_response("index.html", request.scope)

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        return HTMLResponse(api_page.page(schema, str(request.base_url).rstrip("/")))

    @app.get("/docs.css", include_in_schema=False)
    async def docs_style() -> Response:
        return Response(api_page.STYLE, media_type="text/css")
