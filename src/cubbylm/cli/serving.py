"""`serve` and `mcp`."""

import gc
import ipaddress
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cubbylm import extras
from cubbylm.cli import options, terminal
from cubbylm.cli.demo import demo_model
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.serve.served import Served


def serve(
    model: Annotated[
        Path | None, Argument(help="A model file; the demo's, unless there is only --memory.")
    ] = None,
    memory: Annotated[
        Path | None, Option(metavar="FILE", help="Serve the scoped memories in this file.")
    ] = None,
    profile: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw on this profile. Every client may read and teach it."),
    ] = None,
    host: Annotated[str, Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8000,
    api_key: Annotated[
        str | None, Option(envvar="CUBBYLM_API_KEY", help="Clients must send this key.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Pages from here may call the server. Repeat it for more."),
    ] = None,
    ranker: options.Ranker = None,
) -> None:
    """Serve OpenAI's protocol, suggestions, scores, recall and the playground."""
    extras.require("serve")
    import uvicorn

    from cubbylm.recall.ranker import Ranker
    from cubbylm.serve.app import create_app
    from cubbylm.serve.gate import origin_named
    from cubbylm.serve.memories import Memories

    if not api_key and not _is_loopback(host):
        raise CubbyError(f"other machines can reach {host!r}; set CUBBYLM_API_KEY or --api-key")
    origins = [origin_named(each) for each in allow_origin or ()]
    if profile and "*" in origins and not api_key:
        raise CubbyError("any page on the web could read the profile; name the origins, or a key")
    chosen = Ranker.read(ranker) if ranker else None
    memories = Memories(memory, chosen) if memory else None
    served = _served(model, profile) if model or profile or not memory else None
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    name = f"[{host}]" if ":" in host else host
    app = create_app(served, api_key, name, chosen, origins, memories)
    # From here on, requests make garbage. A full collection stalls them all, so it is rare.
    gc.freeze()
    gc.set_threshold(700, 10, 1_000)
    sys.setswitchinterval(0.0005)  # for a loop that calls nothing, and so cannot end its turn
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        terminal.note(f"serving on http://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def _served(model: Path | None, profile: Path | None) -> "Served":
    from cubbylm.serve.profiles import ServedProfile
    from cubbylm.serve.served import Served, ServedFile

    shared = ServedProfile(profile) if profile else None
    if shared:
        terminal.note(f"the playground learns into {profile}; every client can read and change it")
    terminal.announce_compiling()
    if not model:
        return Served(demo_model(), "demo", shared)
    served = ServedFile(model, terminal.note, shared)
    served.follow()
    return served


def mcp(
    path: Annotated[Path, Argument(metavar="FILE", help="A memory file; it is made if missing.")],
    scope: options.Scope = "",
    ranker: options.Ranker = None,
) -> None:
    """Give an agent one scope of a memory, over the Model Context Protocol on stdio."""
    extras.require("mcp")
    from cubbylm.recall.memory import Memory
    from cubbylm.serve.agent_tools import memory_server

    with Memory(path, scope, ranker) as memory:
        memory_server(memory).run("stdio")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
