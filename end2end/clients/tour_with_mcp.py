"""Tries everything at an MCP server with the official SDK, and prints what it learnt as JSON."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, MCPError, types
from mcp.client.oauth import BearerAuth


async def pick(_context: object, _question: object) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"pick": "this"})


async def tour(client: Client) -> dict[str, Any]:
    progress: list[float] = []

    async def note_progress(step: float, _total: float | None, _message: str | None) -> None:
        progress.append(step)

    async def said(tool: str) -> str:
        return (await client.call_tool(tool, progress_callback=note_progress)).content[0].text

    async def read() -> str:
        try:
            return (await client.read_resource("file:///a")).contents[0].text
        except MCPError as error:
            return str(error)

    def plain(items: list[Any]) -> list[dict[str, Any]]:
        return [item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in items]

    page = await client.list_tools()
    more = (await client.list_tools(cursor=page.next_cursor)).tools if page.next_cursor else []
    return {
        "tools": plain(page.tools + more),
        "slowly": await said("read_slowly"),
        "asking": await said("read_asking"),
        "write": await said("write_file"),
        "resources": plain((await client.list_resources()).resources),
        "prompts": plain((await client.list_prompts()).prompts),
        "read": await read(),
        "progress": progress,
    }


async def main(mode: str, url: str, token: str = "none") -> None:
    async with Client(url, mode=mode, auth=BearerAuth(token), elicitation_callback=pick) as client:
        print(json.dumps(await tour(client)))


asyncio.run(main(*sys.argv[1:]))
