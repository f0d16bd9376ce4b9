"""The baseline: a bridge that makes a worktree and starts an agent when it is mentioned.

It posts the first text at once, edits it once a second, retries on 429 and stores nothing.
"""

import asyncio
import json
import re
import sys
import tomllib
import uuid
from pathlib import Path

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

CONFIG = tomllib.loads(Path(sys.argv[-1]).read_text())
SLACK, AGENT = CONFIG["slack"], CONFIG["agents"]["scripted"]
NO_UNFURLING = {"unfurl_links": False, "unfurl_media": False}
threads, clicks, background = {}, {}, set()


def spawn(work):
    background.add(task := asyncio.create_task(work))
    task.add_done_callback(background.discard)
    return task


class Thread:
    def __init__(self, client, channel, ts):
        self.client = client
        self.where = {"channel": channel, "thread_ts": ts} | NO_UNFURLING
        self.calls, self.text, self.drawing = {}, "", None

    async def open(self):
        name = uuid.uuid4().hex[:8]
        folder = f"{CONFIG['worktree_root']}/{name}"
        add = ("-C", CONFIG["repos"]["shop"]["path"], "worktree", "add", "-q", "-b", name, folder)
        await (await asyncio.create_subprocess_exec("git", *add)).wait()
        self.agent = await asyncio.create_subprocess_exec(
            *AGENT["command"], cwd=folder, stdin=-1, stdout=-1
        )
        spawn(self.listen())
        await self.call("initialize", protocolVersion=1)
        self.session = (await self.call("session/new", cwd=folder, mcpServers=[]))["sessionId"]

    def send(self, **message):
        self.agent.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def call(self, method, **params):
        self.calls[call_id := uuid.uuid4().hex] = asyncio.Future()
        self.send(id=call_id, method=method, params=params)
        return await self.calls[call_id]

    async def prompt(self, text):
        self.text, self.drawing, self.ended = "", None, asyncio.Event()
        blocks = [{"type": "text", "text": text}]
        await self.call("session/prompt", sessionId=self.session, prompt=blocks)
        self.ended.set()

    async def listen(self):
        async for line in self.agent.stdout:
            message = json.loads(line)
            update = message.get("params", {}).get("update", {})
            if "result" in message:
                self.calls.pop(message["id"]).set_result(message["result"])
            elif message["method"] == "session/request_permission":
                spawn(self.ask(message["id"]))
            elif update["sessionUpdate"] == "tool_call":
                self.command = update["rawInput"]["command"]
            elif update["sessionUpdate"] == "agent_message_chunk":
                self.text += update["content"]["text"]
                self.drawing = self.drawing or spawn(self.draw(self.ended))

    async def draw(self, ended):
        posted = await self.client.chat_postMessage(**self.where, text=(shown := self.text))
        while not ended.is_set() or shown != self.text:
            await asyncio.sleep(1)
            if ended is not self.ended:
                return
            if shown != self.text:
                channel, shown = self.where["channel"], self.text
                await self.client.chat_update(channel=channel, ts=posted["ts"], text=shown)

    async def ask(self, call_id):
        clicks[call_id] = asyncio.Future()
        label = {"type": "plain_text", "text": "Allow once"}
        button = {"type": "button", "text": label, "action_id": "allow", "value": call_id}
        asked = {"type": "section", "text": {"type": "plain_text", "text": self.command}}
        blocks = [asked, {"type": "actions", "elements": [button]}]
        await self.client.chat_postMessage(**self.where, text="Allow?", blocks=blocks)
        await clicks[call_id]
        self.send(id=call_id, result={"outcome": {"outcome": "selected", "optionId": "p"}})


async def main():
    client = AsyncWebClient(SLACK["bot_token"], base_url=SLACK["api_url"])
    client.retry_handlers.append(AsyncRateLimitErrorRetryHandler(max_retry_count=100))
    app = AsyncApp(client=client)

    @app.event("app_mention")
    async def mentioned(event):
        thread = threads[event["ts"]] = Thread(client, event["channel"], event["ts"])
        await thread.open()
        await thread.prompt(re.sub(r"<@\w+> ", "", event["text"]))

    @app.event("message")
    async def replied(event):
        if "subtype" not in event and (thread := threads.get(event.get("thread_ts"))):
            await thread.prompt(event["text"])

    @app.action("allow")
    async def clicked(ack, action):
        await ack()
        clicks.pop(action["value"]).set_result(None)

    await AsyncSocketModeHandler(app, SLACK["app_token"]).connect_async()
    print("The bridge is ready.", flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
