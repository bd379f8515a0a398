"""The official Python client, as a relay: each line in is a tool call, each line out its result."""

import json
import os
import sys

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation


async def relay(url: str, token: str) -> None:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60)
    transport = streamable_http_client(url, http_client=http)
    async with http, Client(transport, client_info=Implementation(name="python", version="1")) as client:
        print(json.dumps([tool.name for tool in (await client.list_tools()).tools]), flush=True)
        async for line in anyio.wrap_file(sys.stdin):
            result = await client.call_tool(**json.loads(line))
            print(result.model_dump_json(by_alias=True, exclude_none=True), flush=True)


anyio.run(relay, sys.argv[1], os.environ["TOKEN"])
