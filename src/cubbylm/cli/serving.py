"""`serve`."""

import gc
import ipaddress
import socket
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cubbylm.cli import extras, options, terminal
from cubbylm.cli.demo import demo_model
from cubbylm.errors import CubbyError


def serve(
    model: Annotated[Path | None, Argument(help="A model file; the demo's by default.")] = None,
    host: Annotated[str, Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8000,
    api_key: Annotated[
        str | None, Option(envvar="CUBBYLM_API_KEY", help="Clients must send this key.")
    ] = None,
    ranker: options.Ranker = None,
) -> None:
    """Serve OpenAI's protocol, suggestions, scores, recall and the playground."""
    extras.require("serve")
    import uvicorn

    from cubbylm.memory.ranker import Ranker
    from cubbylm.serve.app import create_app

    if not api_key and not _is_loopback(host):
        raise CubbyError(f"other machines can reach {host!r}; set CUBBYLM_API_KEY or --api-key")
    loaded = options.open_model(model) if model else demo_model()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    name = f"[{host}]" if ":" in host else host
    chosen = Ranker.read(ranker) if ranker else None
    app = create_app(loaded, model.stem if model else "demo", api_key, name, chosen)
    gc.freeze()
    gc.set_threshold(700)  # Python's own: from here on, requests make garbage
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        terminal.note(f"serving on http://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
