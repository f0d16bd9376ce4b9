"""`demo`: a scripted ACP agent, for trying Threadhand with no model and no account.

It runs as a script inside a worktree, so it imports nothing of Threadhand's.
"""

import asyncio
import uuid
from pathlib import Path
from typing import Any

from acp import RequestError, stdio_streams
from acp.connection import Connection

Json = dict[str, Any]
NOTES = Path("NOTES.md")
STEPS = ("Read the notes", "Add your words to them", "Count the lines")
OPTIONS = [
    {"optionId": "allow", "name": "Allow once", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


class Demo:
    connection: Connection
    turn: asyncio.Task[None] | None = None
    session = ""

    async def handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        match method:
            case "initialize":
                capabilities: Json = {"sessionCapabilities": {"resume": {}}}
                return {"protocolVersion": 1, "agentCapabilities": capabilities}
            case "session/new" | "session/resume":
                self.session = params.get("sessionId") or str(uuid.uuid4())
                return {"sessionId": self.session}
            case "session/prompt":
                self.turn = asyncio.create_task(self.play(params["prompt"][-1]["text"]))
                await asyncio.wait([self.turn])
                return {"stopReason": "cancelled" if self.turn.cancelled() else "end_turn"}
            case "session/cancel" if self.turn:
                self.turn.cancel()
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None

    async def play(self, task: str) -> None:
        await self.say("I am a **scripted** demo, not a model: whatever you ask, I note it down.")
        await self.progress(0)
        before = NOTES.read_text(encoding="utf-8") if NOTES.exists() else ""
        await self.tool({"title": f"Read {NOTES}", "kind": "read"})
        await self.progress(1)
        after = f"{before}- {task.strip().splitlines()[-1].removeprefix('> ')}\n"
        diff = {"type": "diff", "path": str(NOTES.resolve()), "oldText": before, "newText": after}
        NOTES.write_text(after, encoding="utf-8")
        await self.tool({"title": f"Edit {NOTES}", "kind": "edit", "content": [diff]})
        await self.progress(2)
        command = f"wc -l {NOTES}"
        if await self.tool({"title": command, "kind": "execute", "rawInput": {"command": command}}):
            shell = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.PIPE)
            output, _ = await shell.communicate()
            await self.say(f"Done. `{command}` says:\n\n```\n{output.decode().strip()}\n```")
        else:
            await self.say("Understood: I added your note, and did not run the command.")
        await self.progress(3)

    async def tool(self, call: Json) -> bool:
        call = {"toolCallId": str(uuid.uuid4()), **call}
        await self.update("tool_call", **call)
        allowed = True
        if call["kind"] == "execute":
            asked = {"sessionId": self.session, "toolCall": call, "options": OPTIONS}
            answer = await self.connection.send_request("session/request_permission", asked)
            allowed = answer["outcome"].get("optionId") == "allow"
        status = "completed" if allowed else "failed"
        await self.update("tool_call_update", toolCallId=call["toolCallId"], status=status)
        return allowed

    async def progress(self, done: int) -> None:
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(STEPS)
        entries = [
            {"content": step, "priority": "medium", "status": status}
            for step, status in zip(STEPS, statuses, strict=False)
        ]
        await self.update("plan", entries=entries)

    async def say(self, text: str) -> None:
        for word in text.split(" "):
            await self.update("agent_message_chunk", content={"type": "text", "text": f"{word} "})
            await asyncio.sleep(0.02)

    async def update(self, name: str, **fields: Any) -> None:
        params = {"sessionId": self.session, "update": {"sessionUpdate": name, **fields}}
        await self.connection.send_notification("session/update", params)


async def main() -> None:
    demo = Demo()
    reader, writer = await stdio_streams()
    demo.connection = Connection(demo.handle, writer, reader)
    await demo.connection.main_loop()


if __name__ == "__main__":
    asyncio.run(main())
