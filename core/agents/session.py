"""One ACP session: opened or reloaded, put in its asking mode, and prompted."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from acp import schema

from core.agents.choices import NotOffered, Offer, match_value, read_offers
from core.agents.link import Link
from core.agents.traffic import AgentError, AgentLost, Json, NotSignedIn, ReloadFailed, Update
from core.errors import Refusal, code_list
from core.tasks import wait_for_event

_CLOSE_SECONDS = 2
_STEERING_SECONDS = 20


class Session:
    def __init__(self, link: Link, session_id: str, opened: Json) -> None:
        self.link = link
        self.id = session_id
        self.inbox = link.attach(session_id)
        self.offers: dict[str, Offer] = read_offers(opened)
        self.prompted = False
        """Until it is, whatever the agent says is a replay of its history."""
        self.changed: dict[str, str] = {}
        """What the agent itself set during its last turn, modes aside."""
        self.on_close = contextlib.ExitStack()
        self._closing = False
        self._resting = asyncio.Event()
        self._resting.set()

    @property
    def closed(self) -> bool:
        return self._closing or self.link.closed

    @classmethod
    async def open(
        cls, link: Link, cwd: Path, mcp_servers: list[Json], saved_id: str | None
    ) -> "Session":
        params = _opening_params(link, cwd, mcp_servers)
        with link.opening():
            if saved_id is not None:
                return cls(link, saved_id, await cls._reload(link, params, saved_id))
            opened = await link.request("session/new", params, schema.NewSessionResponse)
            return cls(link, opened["sessionId"], opened)

    @classmethod
    async def fork(cls, link: Link, cwd: Path, mcp_servers: list[Json], source: str) -> "Session":
        params = _opening_params(link, cwd, mcp_servers) | {"sessionId": source}
        with link.opening():
            opened = await link.request("session/fork", params, schema.ForkSessionResponse)
            return cls(link, opened["sessionId"], opened)

    @staticmethod
    async def _reload(link: Link, params: Json, saved_id: str) -> Json:
        resumes = link.can("sessionCapabilities", "resume")
        if not resumes and not link.can("loadSession"):
            raise ReloadFailed(
                f"{link.agent.label} cannot reload a conversation once its process has ended.",
                fix="It can go on from a recap, in the same folder.",
            )
        try:
            method = "session/resume" if resumes else "session/load"
            return await link.request(method, params | {"sessionId": saved_id})
        except AgentError as error:
            if isinstance(error, NotSignedIn):
                raise
            raise ReloadFailed(
                f"{link.agent.label} could not reload this conversation.",
                fix="Its history and your message are kept. Retry, or go on from a recap.",
                output=error.output,
            ) from error

    async def configure(self, choices: Mapping[str, str]) -> None:
        """Apply a conversation's choices over the defaults. A reload forgets them all."""
        agent = self.link.agent
        usual_mode = agent.settings.mode or agent.profile.asking_mode
        wanted = {"model": agent.settings.model, "effort": None, "mode": usual_mode, **choices}
        if option := agent.profile.plan_option:
            planning = wanted["mode"] == "plan"
            wanted |= {"mode": usual_mode, option: "plan"} if planning else {option: "default"}
            if not planning and option not in self.offers:
                del wanted[option]
        for name, value in wanted.items():
            if value:
                await self.choose(name, value)

    async def choose(self, name: str, typed: str) -> None:
        offer = self.offers.get(name)
        value = match_value(offer.values, typed) if offer else None
        if offer is None or value is None:
            listed = code_list(offer.values) if offer else ""
            raise NotOffered(
                f"{self.link.agent.label} has no {name} `{typed}`.",
                option=name,
                fix=f"It offers {listed}." if listed else f"It offers no choice of {name}.",
            )
        if value != offer.current:
            params = {"sessionId": self.id, **offer.params, offer.key: value}
            result = await self.link.request(offer.method, params)
            self.offers |= {name: replace(offer, current=value), **read_offers(result)}

    def note(self, update: Update) -> None:
        """Keep up with changes that the agent makes by itself."""
        if update.kind == "config_option_update":
            before, self.offers = self.offers, self.offers | read_offers(update.body)
            self.changed |= {
                name: self.offers[name].current
                for name in before.keys() - {"mode", self.link.agent.profile.plan_option}
                if self.offers[name].current != before[name].current
            }
        elif update.kind == "current_mode_update" and "mode" in self.offers:
            self.offers["mode"] = replace(self.offers["mode"], current=update.body["currentModeId"])

    async def prompt(self, blocks: list[Json]) -> str:
        """Run a turn, and return why it stopped."""
        self.prompted, self.changed = True, {}
        params = {"sessionId": self.id, "prompt": blocks}
        self._resting.clear()
        try:
            result = await self.link.request("session/prompt", params, schema.PromptResponse)
        except AgentError:
            if not self._closing:
                raise
        finally:
            self._resting.set()
        if self._closing:
            raise AgentLost(
                f"{self.link.agent.label} was ended during this turn.",
                fix="Its files are as it left them, and the next message starts it again.",
            )
        return str(result["stopReason"])

    @property
    def can_steer(self) -> bool:
        return bool((self.link.greeting.get("_meta") or {}).get("steering", {}).get("supported"))

    async def steer(self, text: str) -> bool:
        """Put words into the running turn. False: the agent would not, or the turn has ended."""
        params = {
            "sessionId": self.id,
            "prompt": [{"type": "text", "text": text}],
            # Or an idle agent would start a turn that nothing waits for.
            "_meta": {"steering": {"idleBehavior": "promptRequired"}},
        }
        try:
            async with asyncio.timeout(_STEERING_SECONDS):
                result = await self.link.request("_session/steering", params)
        except (Refusal, TimeoutError):
            return False
        return result.get("outcome") != "promptRequired"

    async def cancel(self) -> None:
        if not self._resting.is_set():
            await self.link.notify("session/cancel", {"sessionId": self.id})

    async def close(self) -> None:
        """Close the session, and end its process unless other sessions share it."""
        if self._closing:
            return
        self._closing, link = True, self.link
        try:
            if link.users > 1 and not self._resting.is_set():
                await self.cancel()
                link.dismiss_asks(self.id)
                if not await wait_for_event(self._resting, _CLOSE_SECONDS):
                    await link.end()  # Nothing less will stop it. The others are told.
            if self._resting.is_set() and link.can("sessionCapabilities", "close"):
                with contextlib.suppress(AgentError, TimeoutError):
                    async with asyncio.timeout(_CLOSE_SECONDS):
                        await link.request("session/close", {"sessionId": self.id})
        finally:
            await link.leave()
            link.detach(self.id)
            self.on_close.close()


def _opening_params(link: Link, cwd: Path, mcp_servers: list[Json]) -> Json:
    meta = {"_meta": link.agent.meta} if link.agent.meta else {}
    return {"cwd": str(cwd), "mcpServers": mcp_servers, **meta}
