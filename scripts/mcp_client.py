"""Drive `unstuck mcp` with the official Python client, against a model of its own that never answers.

usage: scripts/mcp.sh
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


async def hold(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """A model that never answers, so that there is work to cancel."""
    await reader.read()
    writer.close()


async def main(binary: str, folder: Path) -> None:
    model = await asyncio.start_server(hold, "127.0.0.1", 0)
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "UNSTUCK_WEB_ALLOW": "127.0.0.1",
    }
    env |= {"UNSTUCK_MODEL": "openai/none", "OPENAI_API_KEY": "not-a-key"}
    env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
    (folder / "data.csv").write_text("Town,Leaks\nHarbour,247.1\n")
    (folder / "notes.md").write_text("Harbour's leaks are 250.3 ([data](data.csv)).\n")
    init = await asyncio.create_subprocess_exec(
        binary, "init", "lab", cwd=folder, env=env
    )
    assert await init.wait() == 0

    async with Client(
        StdioServerParameters(command=binary, args=["mcp"], cwd=folder, env=env)
    ) as client:

        async def call(name: str, **arguments: object) -> Any:
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            return result.structured_content

        print("Tools:", *(tool.name for tool in (await client.list_tools()).tools))
        assert (
            "247.1"
            in (await call("verify", path="notes.md"))["files"][0]["findings"][0]
        )
        assert (await client.call_tool("verify", {"path": "/etc/hostname"})).is_error
        await call("add", text="Why?", slug="why", sources=["data.csv"], lab="lab")
        await call("say", problem="why", text="Be brief.", lab="lab")
        assert (await call("status", lab="lab"))["problems"][0]["slug"] == "why"

        heard = asyncio.Event()

        async def on_progress(
            progress: float, total: float | None, message: str | None
        ) -> None:
            heard.set()

        research = client.call_tool(
            "research", {"text": "How?", "lab": "lab"}, progress_callback=on_progress
        )
        work = asyncio.create_task(research)
        await asyncio.wait_for(heard.wait(), 30)
        assert (await call("status", lab="lab"))["claims"]
        work.cancel()
        await asyncio.sleep(2)
        assert not (await call("status", lab="lab"))["claims"]
    print("ok")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(str(Path(sys.argv[1]).resolve()), Path(name)))
