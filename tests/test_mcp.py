"""`cubbylm mcp`, through the official client."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from cubbylm import Memory, extras


def with_client(scene, *words):
    arguments = ["-m", "cubbylm", "mcp", *map(str, words)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def run():
        async with Client(server) as client:

            async def use(tool, **given):
                result = await client.call_tool(tool, given)
                return result.content[0].text if result.is_error else result.structured_content

            await scene(use, (await client.list_tools()).tools)

    asyncio.run(run())


def test_an_agent_keeps_finds_and_forgets(tmp_path):
    async def scene(use, tools):
        hints = {tool.name: tool.annotations for tool in tools}
        assert {name for name in hints if hints[name].read_only_hint} == {"ask", "search", "facts"}
        assert {name for name in hints if hints[name].destructive_hint} == {"forget", "clear"}

        [fact] = (await use("tell", text="My locker is 4711."))["facts"]
        assert (await use("ask", question="What is my locker?"))["fact"] == fact
        chat = [{"speaker": "Alice", "text": "I live in Oslo.", "at": "2026-03-01T09:00:00"}]
        assert [(await use("tell_all", messages=chat))["new"] for _ in range(2)] == [1, 0]
        [hit] = (await use("search", question="Oslo", k=1))["hits"]
        assert hit.items() > chat[0].items()
        assert (await use("put", entity="Ben", attribute="seat", value="12"))["fact"]["id"]
        later = await use("facts", after=fact["id"])
        assert [each["value"] for each in later["facts"]] == ["Oslo", "12"]

        assert (await use("forget", id=fact["id"]))["messages"] == 1
        assert "no fact has the number" in await use("forget", id=fact["id"])
        assert "ISO 8601" in await use("tell", text="Hello", at="soon")
        assert "nothing was erased" in await use("clear", confirm=False)

    with_client(scene, tmp_path / "memory")
    with Memory(tmp_path / "memory") as memory:
        assert [fact.value for fact in memory.facts()] == ["Oslo", "12"]


def test_an_agent_stays_in_its_scope(tmp_path):
    async def scene(use, tools):
        assert not any("scope" in tool.input_schema["properties"] for tool in tools)
        assert await use("ask", question="What is my locker?", scope="") == {"fact": None}
        assert await use("search", question="locker") == {"hits": []}
        assert "no fact" in await use("forget", id=fact.id)
        assert await use("clear", confirm=True, scope="") == {"cleared": True}

    with Memory(tmp_path / "memory") as other:
        [fact] = other.tell("My locker is 4711.")
        with_client(scene, tmp_path / "memory", "--scope", "ana")
        assert other.facts() == [fact]


def test_a_missing_extra_gets_one_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(extras.importlib.util, "find_spec", lambda _: None)
    assert 'pip install ".[mcp]"' in cli("mcp", tmp_path / "memory").refusal()
