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
STEPS = ("Ask how to write it down", f"Add it to {NOTES}", "Count the lines")
STYLES = {"As a bullet": "- ", "As a to-do": "- [ ] ", "As a heading": "## "}
MODES = [{"id": "default", "name": "Default"}, {"id": "plan", "name": "Plan"}]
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
                modes = {"currentModeId": "default", "availableModes": MODES}
                return {"sessionId": self.session, "modes": modes}
            case "session/set_mode":
                return {}  # It plans first in either.
            case "session/prompt":
                self.turn = asyncio.create_task(self.play(params["prompt"][-1]["text"]))
                await asyncio.wait([self.turn])
                return {"stopReason": "cancelled" if self.turn.cancelled() else "end_turn"}
            case "session/cancel" if self.turn:
                self.turn.cancel()
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None

    async def play(self, prompt: str) -> None:
        """It keeps no state: an answer that comes as a prompt says which step it had reached."""
        task = prompt.strip().splitlines()[-1].lstrip("> ")
        lead = "\n".join(prompt.splitlines()[:2])
        if lead.startswith("You asked permission"):
            await (self.count() if "allowed it" in lead else self.say("Understood."))
        elif (
            lead.startswith("You asked:") or "approved your plan." in lead or await self.plan(task)
        ):
            await self.note(task)
            await self.count()

    async def plan(self, task: str) -> bool:
        await self.say("I am a **scripted** demo, not a model: whatever you ask, I note it down.")
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(STEPS, 1))
        plan = f"## Note your words down\n\n{steps}\n\nYour words:\n\n> {task}"
        call = {"title": "Approve the plan", "kind": "switch_mode", "rawInput": {"plan": plan}}
        return await self.tool(call)

    async def note(self, task: str) -> None:
        await self.progress(0)
        style = {"type": "string", "title": "Style", "enum": list(STYLES)}
        question = {"sessionId": self.session, "mode": "form", "message": "How shall I write it?"}
        schema = {"type": "object", "properties": {"style": style}, "required": ["style"]}
        answer = await self.connection.send_request(
            "elicitation/create", question | {"requestedSchema": schema}
        )
        await self.progress(1)
        before = NOTES.read_text(encoding="utf-8") if NOTES.exists() else ""
        after = f"{before}{STYLES.get(answer.get('content', {}).get('style'), '')}{task}\n"
        diff = {"type": "diff", "path": str(NOTES.resolve()), "oldText": before, "newText": after}
        if await self.tool({"title": f"Edit {NOTES}", "kind": "edit", "content": [diff]}):
            NOTES.write_text(after, encoding="utf-8")

    async def count(self) -> None:
        await self.progress(2)
        command = f"wc -l {NOTES}"
        if await self.tool({"title": command, "kind": "execute", "rawInput": {"command": command}}):
            shell = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.PIPE)
            output, _ = await shell.communicate()
            await self.say(f"Done. `{command}` says:\n\n```\n{output.decode().strip()}\n```")
        else:
            await self.say("Understood: I did not run the command.")
        await self.progress(3)

    async def tool(self, call: Json) -> bool:
        call = {"toolCallId": str(uuid.uuid4()), **call}
        await self.update("tool_call", **call)
        asked = {"sessionId": self.session, "toolCall": call, "options": OPTIONS}
        answer = await self.connection.send_request("session/request_permission", asked)
        allowed = bool(answer["outcome"].get("optionId") == "allow")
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
