"""An ACP agent that does what the `[[directives]]` in its prompt say. It starts in a few ms.

It has the model server's directives (say, think, slow, write, run, todo, recall) and more of its
own: each `do_` method is one. Other behaviour is set by the JSON object in `$SCRIPT`, or in the
file that its argument names; sessions are saved under `$HOME`.
"""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

SCRIPT_FILE = Path(sys.argv[1] if len(sys.argv) > 1 else "/nonexistent")
SCRIPT = json.loads(SCRIPT_FILE.read_text() if SCRIPT_FILE.exists() else os.getenv("SCRIPT", "{}"))
SAVED = Path.home() / ".scripted"
DIRECTIVE = re.compile(r"\[\[(\w+)(?:\s+(.*?))??\]\](?!\])", re.S)
OPTIONS = [
    {"optionId": "a", "name": "Always allow", "kind": "allow_always"},
    {"optionId": "p", "name": "Allow once", "kind": "allow_once"},
    {"optionId": "q", "name": "Reject", "kind": "reject_once"},
]
CHOICES = {
    "model": ("model", ["small", "large"]),
    "effort": ("thought_level", ["low", "high"]),
    "mode": ("mode", ["default", "plan", "yolo"]),
}
writing = threading.Lock()
answers = {}
sessions = {}


class Failure(Exception):
    pass


def send(**message):
    with writing:
        sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        sys.stdout.flush()


class Session:
    def __init__(self, session_id, params):
        self.id, self.cwd, self.params = session_id, Path(params["cwd"]), params
        self.file = SAVED / f"{session_id}.json"
        self.history = json.loads(self.file.read_text()) if self.file.exists() else []
        self.chosen = {name: values[0] for name, (_, values) in CHOICES.items()}
        self.cancelled = threading.Event()
        self.steered = queue.Queue()
        self.running = False
        self.blocks = []
        sessions[session_id] = self

    def options(self):
        return {
            "configOptions": [
                {"id": name, "name": name, "category": category, "type": "select"}
                | {"currentValue": self.chosen[name]}
                | {"options": [{"value": value, "name": value} for value in values]}
                for name, (category, values) in CHOICES.items()
            ]
        }

    def update(self, name, **fields):
        update = {"sessionUpdate": name, **fields}
        send(method="session/update", params={"sessionId": self.id, "update": update})

    def request(self, method, **params):
        request_id = uuid.uuid4().hex
        answers[request_id] = queue.Queue()
        send(id=request_id, method=method, params={"sessionId": self.id, **params})
        return answers[request_id].get()

    def prompt(self, blocks):
        self.blocks = blocks
        texts = [block.get("text", "") for block in blocks]
        self.history.append(texts[-1])
        SAVED.mkdir(exist_ok=True)
        self.file.with_suffix(".new").write_text(json.dumps(self.history))
        self.file.with_suffix(".new").replace(self.file)
        self.running = True
        try:
            for verb, argument in DIRECTIVE.findall(texts[-1]) or [("say", "OK")]:
                if not self.cancelled.is_set():
                    getattr(self, f"do_{verb}")(argument)
        finally:
            self.running = False
        return {"stopReason": "cancelled" if self.cancelled.is_set() else "end_turn"}

    def tool(self, act, **call):
        """Announce a call, ask with its id alone, and act if allowed."""
        call_id = uuid.uuid4().hex
        self.update("tool_call", toolCallId=call_id, status="pending", **call)
        asked = {"toolCall": {"toolCallId": call_id}, "options": OPTIONS}
        outcome = self.request("session/request_permission", **asked)["outcome"]
        allowed = outcome.get("optionId") == "p"
        said = act() if allowed else f"Not allowed: {outcome.get('optionId', 'cancelled')}."
        status = "completed" if allowed else "failed"
        self.update("tool_call_update", toolCallId=call_id, status=status)
        if said:
            self.do_say(said)

    def shell(self, command):
        done = subprocess.run(
            command, shell=True, cwd=self.cwd, stdin=subprocess.DEVNULL, capture_output=True
        )
        return (done.stdout + done.stderr).decode(errors="replace")

    def do_say(self, text):
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def do_think(self, text):
        self.update("agent_thought_chunk", content={"type": "text", "text": text})

    def do_slow(self, argument):
        """COUNT PAUSE: streams `tick 1 tick 2 …`."""
        number, pause = argument.split()
        for tick in range(1, int(number) + 1):
            self.do_say(f"tick {tick} ")
            if tick < int(number) and self.cancelled.wait(float(pause)):
                return

    def do_lines(self, number):
        for line in range(1, int(number) + 1):
            self.do_say(f"line {line:06} of a long answer from the agent.\n")

    def do_tools(self, number):
        for call in range(1, int(number) + 1):
            self.update("tool_call", toolCallId=f"t{call}", title=f"Read file {call}", kind="read")
            self.update("tool_call_update", toolCallId=f"t{call}", status="completed")

    def do_todo(self, items):
        entries = [
            {"content": item.strip(" *"), "priority": "low"}
            | {"status": "completed" if "*" in item else "pending"}
            for item in items.split("|")
        ]
        self.update("plan", entries=entries)

    def do_run(self, command):
        self.tool(
            lambda: f"Ran it. {self.shell(command)}",
            title="Run a command",
            kind="execute",
            rawInput={"command": command},
        )

    def do_write(self, argument):
        name, _, text = argument.partition(" ")
        path = self.cwd / name
        old = path.read_text() if path.exists() else None

        def write():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")

        diff = {"type": "diff", "path": str(path), "oldText": old, "newText": f"{text}\n"}
        self.tool(write, title=f"Write {name}", kind="edit", content=[diff])

    def do_call(self, call):
        """Asks permission for any tool call, given as JSON."""
        self.tool(lambda: "Called it.", **json.loads(call))

    def do_plan(self, text):
        """In plan mode, asks for approval as Claude and Codex do; otherwise says the plan."""
        if self.chosen["mode"] != "plan":
            return self.do_say(text)
        call = {"title": "Approve the plan", "kind": "switch_mode", "rawInput": {"plan": text}}
        return self.tool(lambda: "Plan approved.", **call)

    def do_timed(self, title):
        """Asks permission, and says the monotonic time at which the answer came."""
        self.tool(lambda: f"{title} heard at {time.monotonic()}.", title=title, kind="other")

    def do_unasked(self, command):
        """Runs a command without asking, and says its output."""
        self.do_say(self.shell(command) or "Did it.")

    def do_elicit(self, params):
        self.do_say(
            f"Answer: {json.dumps(self.request('elicitation/create', **json.loads(params)))}"
        )

    def do_tool(self, argument):
        """NAME JSON: calls one of Threadhand's MCP tools, unasked, and says `Result: …`."""
        name, _, given = argument.partition(" ")
        result = self.mcp("tools/call", name=name, arguments=json.loads(given or "{}"))
        lead = "Tool error" if result.get("isError") else "Result"
        self.do_say(f"{lead}: {result['content'][0]['text']}\n")

    def do_list_tools(self, _):
        self.do_say(f"Tools: {[tool['name'] for tool in self.mcp('tools/list')['tools']]}")

    def mcp(self, method, **params):
        server = next(each for each in self.params["mcpServers"] if each["name"] == "threadhand")
        command, pipe = [server["command"], *server["args"]], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=self.cwd) as relay:

            def tell(**message):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=relay.stdin, flush=True)
                return "id" in message and json.loads(relay.stdout.readline())["result"]

            hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
            hello["clientInfo"] = {"name": "scripted", "version": "1"}
            tell(id=1, method="initialize", params=hello)
            tell(method="notifications/initialized")
            return tell(id=2, method=method, params=params)

    def do_update(self, update):
        fields = json.loads(update)
        self.update(fields.pop("sessionUpdate"), **fields)

    def do_pick(self, argument):
        """NAME VALUE: changes one of its options by itself."""
        name, self.chosen[name] = argument.split()
        self.update("config_option_update", **self.options())
        self.do_say(f"Picked {self.chosen[name]}.")

    def do_recall(self, _):
        self.do_say("Earlier: " + " / ".join(self.history[:-1]))

    def do_echo(self, _):
        """Says all the prompt's blocks."""
        self.do_say(f"Prompt: {json.dumps(self.blocks, ensure_ascii=False)}")

    def do_settings(self, _):
        self.do_say(f"Settings: {json.dumps(self.chosen | self.params)}")

    def do_steered(self, _):
        self.do_say(f"Steered: {self.steered.get()}")

    def do_wait(self, name):
        """Until a file of that name is in the folder, or the turn is cancelled."""
        while not (self.cwd / name).exists() and not self.cancelled.wait(0.02):
            pass

    def do_later(self, text):
        """After the turn, once a file named `go` is in the folder: text and a tool call."""

        def speak():
            self.do_wait("go")
            self.do_say(text)
            self.do_tools("1")

        threading.Thread(target=speak, daemon=True).start()

    def do_deaf(self, _):
        """Ignores cancel, for ever."""
        self.cancelled.wait()
        self.do_tools("1")
        threading.Event().wait()

    def do_raw(self, line):
        with writing:
            print(line, flush=True)

    def do_nothing(self, _):
        pass

    def do_crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(3)

    def do_error(self, code):
        raise Failure(int(code))


def answer(method, params):
    if method in SCRIPT.get("hang", ()):
        threading.Event().wait()
    if method in SCRIPT.get("errors", {}):
        raise Failure(SCRIPT["errors"][method])
    if method in SCRIPT.get("results", {}):
        return SCRIPT["results"][method]
    session = sessions.get(params.get("sessionId"))
    match method:
        case "initialize":
            time.sleep(SCRIPT.get("start_seconds", 0))
            usual = {"loadSession": True, "promptCapabilities": {"image": True}}
            return {
                "protocolVersion": 1,
                "agentCapabilities": SCRIPT.get("capabilities", usual),
                "_meta": {"steering": {"supported": SCRIPT.get("steering", False)}},
            }
        case "session/new":
            session = Session(uuid.uuid4().hex, params)
            return {"sessionId": session.id, **session.options()}
        case "session/load":
            session = Session(params["sessionId"], params)
            if not session.history:
                raise Failure(-32002)
            for old in session.history:
                session.do_say(f"REPLAYED {old}")
            return session.options()
        case "session/close":
            SAVED.mkdir(exist_ok=True)
            sessions.pop(session.id).file.with_suffix(".closed").touch()
            return {}
        case "session/set_config_option":
            session.chosen[params["configId"]] = params["value"]
            return session.options()
        case "session/prompt":
            return session.prompt(params["prompt"])
        case "_session/steering" if SCRIPT.get("steering"):
            if session.running:
                session.steered.put(params["prompt"][-1]["text"])
            return {"outcome": "injected" if session.running else "promptRequired"}
    raise Failure(-32601)


def serve(message):
    try:
        send(id=message["id"], result=answer(message["method"], message["params"]))
    except Failure as failure:
        send(id=message["id"], error={"code": failure.args[0], "message": "Scripted failure"})


def main():
    for line in sys.stdin:
        message = json.loads(line)
        session = sessions.get(message.get("params", {}).get("sessionId"))
        if "method" not in message:
            answers.pop(message["id"]).put(message.get("result", message.get("error")))
        elif message["method"] == "session/cancel":
            session.cancelled.set()
        elif "id" in message:
            if message["method"] == "session/prompt":
                session.cancelled.clear()
            threading.Thread(target=serve, args=[message], daemon=True).start()


if __name__ == "__main__":
    main()
