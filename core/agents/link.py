"""One agent process, and the ACP connection to it. Importing this costs half a second."""

import asyncio
import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from acp import WIRE_VALIDATION_CONTEXT, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, TypeAdapter, ValidationError

from core import VERSION
from core.agents.catalog import Agent
from core.agents.pipes import LineTooLong, Pipe
from core.agents.traffic import AgentError, AgentLost, Ask, Json, NotSignedIn, Update
from core.processes.supervisor import Process
from core.tasks import Tasks

log = logging.getLogger(__name__)
Inbox = asyncio.Queue[Update | Ask | None]
"""A session's traffic. None comes last, when the process has gone."""

_LOG_TAIL = 2000
_BACKLOG = 500
_BACKLOG_BYTES = 4 * 2**20
_LOGGED_BYTES = 12_000
_ABOUT_SIGN_IN = re.compile(r"api[ _-]?key|unauthori[sz]ed|authentication|not logged in", re.I)
_DISMISSALS: dict[str, Json] = {
    "session/request_permission": {"outcome": {"outcome": "cancelled"}},
    "elicitation/create": {"action": "cancel"},
}
_ELICITATION: TypeAdapter[Any] = TypeAdapter(schema.CreateElicitationRequest)
_CLIENT = {
    "protocolVersion": 1,
    "clientInfo": {"name": "threadhand", "version": VERSION},
    # No files and no terminals: those would run in the daemon, outside the agent's isolation.
    "clientCapabilities": {"session": {"notices": {}}, "elicitation": {"form": {}, "url": {}}},
}


class Link:
    """Also the SDK's transport, since the SDK's own bounds neither a line nor the backlog."""

    def __init__(self, agent: Agent, process: Process, line_bytes: int) -> None:
        self.agent = agent
        self.process = process
        self.greeting: Json = {}
        """The agent's answer to `initialize`."""
        self.inboxes: dict[str, Inbox] = {}
        """By the id of an open session."""
        self.observers: list[Callable[[bool, Json], None]] = []
        """Each is called with whether the message is outgoing, and the message.

        What a process that is not shared writes to its log comes as `{"stderr": line}`.
        """
        self.closed = False
        self.shared = False
        self.retired = False
        """It takes no new session, and conversations leave it once no turn needs it."""
        self.has_ended = False
        self.sessions_had: set[str] = set()
        self.users = 1
        self.departures: dict[str, asyncio.Event] = {}
        """By the id of a conversation that uses it. Set when that one has left."""
        self._early: dict[str, dict[str, Update]] = {}
        self._opening = 0
        self._asks: dict[Ask, str] = {}
        self._greeting = asyncio.Lock()
        self._log = b""
        self._fault = ""
        self._has_erred = False
        self._output, self._line_bytes = Pipe(process.stdout), line_bytes
        self._backlog_bytes = self._unsent = 0
        self._tasks = Tasks()
        self._connection = Connection(self._handle, self)
        self._tasks.spawn(self._keep_log())
        self._tasks.spawn(self._watch())

    async def initialize(self) -> None:
        async with self._greeting:
            self.greeting = self.greeting or await self.request(
                "initialize", _CLIENT, schema.InitializeResponse
            )
        if (spoken := self.greeting["protocolVersion"]) != 1:
            raise AgentError(
                f"{self.agent.label} speaks version {spoken} of ACP, and Threadhand speaks 1.",
                fix="An admin should install a version of it that speaks 1.",
            )

    def can(self, *path: str) -> bool:
        """Whether it advertises a capability. An empty object means yes."""
        found: Any = self.greeting.get("agentCapabilities")
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found is not None and found is not False

    @property
    def version(self) -> str:
        info = self.greeting.get("agentInfo")
        reported = info.get("version", "") if isinstance(info, dict) else ""
        return self.agent.install.version if self.agent.install else str(reported)[:40]

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Updates can come before the response that names their session. Keep those meanwhile."""
        self._opening += 1
        try:
            yield
        finally:
            self._opening -= 1
            if not self._opening:
                self._early.clear()

    def attach(self, session_id: str) -> Inbox:
        if session_id in self.inboxes:
            raise AgentError(
                f"{self.agent.label} gave two conversations the same session.",
                fix=f"An admin should send `!agents process {self.agent.name} per-session`.",
            )
        inbox = self.inboxes[session_id] = Inbox()
        self.sessions_had.add(session_id)
        for update in self._early.pop(session_id, {}).values():
            inbox.put_nowait(update)
        if self.closed:
            inbox.put_nowait(None)
        return inbox

    def detach(self, session_id: str) -> None:
        self.dismiss_asks(session_id)
        if (inbox := self.inboxes.pop(session_id, None)) and not self.closed:
            inbox.put_nowait(None)

    def dismiss_asks(self, session_id: str) -> None:
        for ask, asking in self._asks.items():
            if asking == session_id and not ask.answer.done():
                ask.answer.set_result(_DISMISSALS[ask.method])

    async def leave(self) -> None:
        """Stop using the process, and end it if nobody else uses it."""
        self.users -= 1
        if not self.users:
            await self.end()

    async def request(
        self, method: str, params: Json, shape: type[BaseModel] | None = None
    ) -> Json:
        """The raw result, since the schema's models drop fields that agents rely on."""
        try:
            result = await self._connection.send_request(method, params) or {}
            if shape:
                shape.model_validate(result, context=WIRE_VALIDATION_CONTEXT)
            return result if isinstance(result, dict) else {}
        except RequestError as error:
            raise self._explain(error) from error
        except ValidationError as error:
            raise AgentLost(
                f"{self.agent.label} broke the protocol: its answer to `{method}` is not valid.",
                fix="Try again. If it keeps happening, an admin should upgrade the agent.",
                output=json.dumps(result)[:_LOG_TAIL],
            ) from error
        except ConnectionError as error:
            await self.process.end()
            code = await self.process.wait()
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            who = self.agent.label
            if self.shared:
                who += ", whose process is shared,"
            raise AgentLost(
                f"{who} {self._fault or f'stopped unexpectedly ({how})'}.",
                fix="Its files are as it left them, and the next message starts it again.",
                output=self.log_tail,
            ) from error

    async def notify(self, method: str, params: Json) -> None:
        try:
            await self._connection.send_notification(method, params)
        except ConnectionError:
            log.debug("%s had gone before %s", self.agent.name, method)

    @property
    def log_tail(self) -> str:
        return self._log.decode(errors="replace").strip()

    async def end(self) -> None:
        self._hang_up()
        await self._connection.close()
        await self.process.end()
        await self._tasks.close()
        self.has_ended = True

    def _hang_up(self) -> None:
        if not self.closed:
            self.closed = True
            for inbox in self.inboxes.values():
                inbox.put_nowait(None)

    async def _watch(self) -> None:
        # End of file never comes while a grandchild holds the pipe, so end those too.
        await self.process.wait()
        await self.process.end()

    async def _keep_log(self) -> None:
        assert self.process.stderr
        pipe, unfinished = Pipe(self.process.stderr, slower=4), b""
        while chunk := await pipe.read():
            self._log = (self._log + chunk)[-_LOG_TAIL:]
            # Whole lines, so that no secret is cut in two.
            lines, _, unfinished = (unfinished[: 2**16] + chunk).rpartition(b"\n")
            for observer in self.observers if lines and not self.shared else ():
                observer(False, {"stderr": lines[:_LOGGED_BYTES].decode(errors="replace")})

    def _explain(self, error: RequestError) -> AgentError:
        label, detail = self.agent.label, json.dumps(error.data) if error.data else ""
        said = f"{error} {detail}".strip()[:_LOG_TAIL]
        code = error.code
        # OpenCode has no code for this, and passes on the model service's words.
        if code in (-32000, 401) or (code == -32603 and _ABOUT_SIGN_IN.search(str(error))):
            self.retired = True  # A fresh process picks up a new sign-in.
            site = self.agent.profile.site
            where = f" ({site})" if site else ""
            fix = f"An admin should sign it in on the daemon's machine{where}, then retry."
            return NotSignedIn(label, fix=fix, output=said, site=site)
        if code in (-32003, -32004, 429) or "rate_limit" in detail:
            reason = f"{label} is out of quota or overloaded."
            fix = "Retry later, or switch with `!agent NAME`."
        else:
            reason = f"{label} answered with an error."
            fix = "If it is about a key or a quota, an admin should mend that. Then retry."
        return AgentError(reason, fix=fix, output=said)

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        """The SDK runs each message as a task, so queue it before the first await."""
        if method == "session/update":
            try:
                note = _checked(schema.SessionNotification, params)
            except ValidationError:
                if not self._has_erred:
                    log.warning("%s sends updates that are not valid ACP", self.agent.name)
                self._has_erred = True
                return None
            update = Update(note["update"])
            if inbox := self.inboxes.get(note["sessionId"]):
                inbox.put_nowait(update)
            elif self._opening and len(self._early) < _BACKLOG:
                # The last of each kind is enough: the rest is a replay, however long.
                self._early.setdefault(note["sessionId"], {})[update.kind] = update
            return None
        if method == "session/request_permission":
            ask = Ask(
                "session/request_permission", _checked(schema.RequestPermissionRequest, params)
            )
        elif method == "elicitation/create":
            _ELICITATION.validate_python(params, context=WIRE_VALIDATION_CONTEXT)
            ask = Ask("elicitation/create", params)
        elif is_notification:
            return None
        else:
            raise RequestError.method_not_found(method)
        only_session = next(iter(self.inboxes)) if len(self.inboxes) == 1 else ""
        session_id = ask.params.get("sessionId") or only_session
        if session_id not in self.inboxes:
            raise RequestError.invalid_params({"sessionId": session_id})
        self.inboxes[session_id].put_nowait(ask)
        self._asks[ask] = session_id
        try:
            return await ask.answer
        finally:
            del self._asks[ask]

    async def send(self, message: Json) -> None:
        for observer in self.observers:
            observer(True, message)
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self._unsent += 1
        try:
            await self.process.stdin.drain()
        finally:
            self._unsent -= 1

    def _is_behind(self) -> bool:
        """Whether the store has yet to take what it sent, or it does not read its answers."""
        waiting = max((inbox.qsize() for inbox in self.inboxes.values()), default=0)
        self._backlog_bytes *= bool(waiting)
        return max(waiting, self._unsent) > _BACKLOG or self._backlog_bytes > _BACKLOG_BYTES

    async def receive(self) -> Json | None:
        while True:
            # Lets queued messages reach their inboxes, and other conversations have a turn.
            await asyncio.sleep(0)
            while self._is_behind():
                await asyncio.sleep(0.005)
            try:
                line = await self._output.read_line(self._line_bytes)
            except LineTooLong:
                size = f"{self._line_bytes / 2**20:g} MB (`limits.protocol_line_mb`)"
                self._fault, line = f"was ended, since it sent a message of more than {size}", b""
            self._backlog_bytes += len(line)
            if not line:
                self._hang_up()
                return None
            try:
                message = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                message = None
            if isinstance(message, dict):
                for observer in self.observers:
                    observer(False, message)
                return message
            self._log = (self._log + line[:_LOG_TAIL])[-_LOG_TAIL:]

    async def close(self) -> None:
        """Does nothing, since `end` ends the process."""


def _checked(shape: type[BaseModel], params: Any) -> Json:
    model = shape.model_validate(params, context=WIRE_VALIDATION_CONTEXT)
    return model.model_dump(by_alias=True, exclude_none=True)
