"""The page at /docs: each route of the OpenAPI schema, with a command that calls it."""

import json
import shlex
from html import escape

from cubbylm.serve.bodies import Json

STYLE = """
.docs h2, .docs dd, .docs pre { overflow-wrap: anywhere; }
.docs pre { padding: 0.6rem; background: #8882; white-space: pre-wrap; user-select: all; }
"""
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>CubbyLM API</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="playground/style.css"><link rel="stylesheet" href="docs.css">
<body class="docs"><h1>CubbyLM API</h1>
<p>From <a href="openapi.json">openapi.json</a>. Offsets count Unicode code points.
Paste the examples into a POSIX shell. Those of a session go in order.</p>"""


def page(schema: Json, address: str) -> str:
    routes = [
        (method.upper(), path, route)
        for path, methods in schema["paths"].items()
        for method, route in methods.items()
    ]
    routes.sort(
        key=lambda each: (each[0] == "DELETE", each[:2] == ("DELETE", "/v1/sessions/{session}"))
    )
    parts = [_HEAD]
    for method, path, route in routes:
        body = _body(schema, route)
        fields = "".join(_field(*each) for each in body.get("properties", {}).items())
        parts.append(
            f'<section class="card"><h2>{method} {escape(path)}</h2>'
            f"<p>{escape(route['description'])}</p><dl>{fields}</dl>"
            f"<pre>{escape(_command(method, address, path, route, body))}</pre></section>"
        )
    return "\n".join(parts)


def _body(schema: Json, route: Json) -> Json:
    if "requestBody" not in route:
        return {}
    shape = route["requestBody"]["content"]["application/json"]["schema"]
    name = shape.get("anyOf", [shape])[0]["$ref"].rpartition("/")[2]
    return schema["components"]["schemas"][name]


def _field(name: str, schema: Json) -> str:
    kinds = dict.fromkeys(each.get("type", "object") for each in schema.get("anyOf", [schema]))
    default = f", {json.dumps(schema['default'])} by default" if "default" in schema else ""
    about = f"{' or '.join(kinds)}{default}. {schema.get('description', '')}"
    return f"<dt>{name}</dt><dd>{escape(about)}</dd>"


def _command(method: str, address: str, path: str, route: Json, body: Json) -> str:
    url = shlex.quote(address) + path.format(session="$SESSION", number=1)
    lines = [f"curl -sS -X {method} {url}"]
    if "security" in route:
        lines.append('-H "Authorization: Bearer $CUBBYLM_API_KEY"')
    if body:
        example = shlex.quote(json.dumps(body["examples"][0]))
        lines += ["-H 'Content-Type: application/json'", f"-d {example}"]
    command = " \\\n  ".join(lines)
    return f"SESSION=$({command} | cut -d '\"' -f 4)" if path == "/v1/sessions" else command
