"""The scripted agent with `[[flood KIND]]`, and `[[flood_later KIND]]` for after its turn."""

import itertools
import sys
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
import scripted_agent as scripted

MB = "A" * 2**20


def ask(session, number):
    call = {"toolCallId": f"t{number}", "title": f"Call {number}", "kind": "other"}
    params = {"sessionId": session.id, "toolCall": call, "options": scripted.OPTIONS}
    scripted.send(id=f"flood{number}", method="session/request_permission", params=params)


def image(session, data):
    content = {"type": "image", "mimeType": "image/png", "data": data}
    session.update("agent_message_chunk", content=content)


FLOODS = {
    "text": lambda s, n: s.do_say("A line of an answer without end.\n" * 300),
    "words": lambda s, n: s.do_say("word "),
    "calls": lambda s, n: s.update("tool_call", toolCallId=f"t{n}", title="Read"),
    "results": lambda s, n: s.update("tool_call", toolCallId=f"t{n}", title="Read", rawInput=MB),
    "images": lambda s, n: image(s, MB * 26),
    "icons": lambda s, n: image(s, "AAAA"),
    "requests": ask,
    "line": lambda s, n: sys.stdout.write(MB),
    "noise": lambda s, n: s.do_raw("not JSON"),
    "invalid": lambda s, n: s.update("tool_call"),
    "stderr": lambda s, n: sys.stderr.write("A line of its log.\n" * 1000),
}


def flood(session, kind):
    for number in itertools.count():
        if session.cancelled.is_set():
            return
        FLOODS[kind](session, number)


def flood_later(session, kind):
    def wait_and_flood():
        session.do_wait("go")
        flood(session, kind)

    threading.Thread(target=wait_and_flood, daemon=True).start()


class Answers(dict):
    def pop(self, request_id):
        return super().pop(request_id, None) or scripted.queue.Queue()


if __name__ == "__main__":
    scripted.Session.do_flood, scripted.Session.do_flood_later = flood, flood_later
    scripted.answers = Answers()
    scripted.main()
