"""One ACP session: opened or reloaded, put in its asking mode, and prompted."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from acp import schema

from core.agents.choices import Offer, match_value, read_offers
from core.agents.link import Link
from core.agents.traffic import AgentError, Json, ReloadFailed, Update
from core.errors import Refusal

_STEERING_SECONDS = 20


class Session:
    def __init__(self, link: Link, session_id: str, opened: Json) -> None:
        self.link = link
        self.id = session_id
        self.inbox = link.inboxes[session_id]
        self.offers: dict[str, Offer] = read_offers(opened)
        self.prompted = False
        """Until it is, whatever the agent says is a replay of its history."""

    @classmethod
    async def open(
        cls, link: Link, cwd: Path, mcp_servers: list[Json], saved_id: str | None
    ) -> "Session":
        params: Json = {"cwd": str(cwd), "mcpServers": mcp_servers}
        if meta := link.agent.meta:
            params["_meta"] = meta
        if saved_id is None:
            opened = await link.request("session/new", params, schema.NewSessionResponse)
            return cls(link, opened["sessionId"], opened)
        resumes = link.can("sessionCapabilities", "resume")
        if not resumes and not link.can("loadSession"):
            raise ReloadFailed(
                f"{link.agent.label} cannot reload a conversation once its process has ended.",
                fix="It can go on from a recap, in the same folder.",
            )
        try:
            method = "session/resume" if resumes else "session/load"
            opened = await link.request(method, params | {"sessionId": saved_id})
        except AgentError as error:
            if error.code in (-32000, 401):
                raise
            raise ReloadFailed(
                f"{link.agent.label} could not reload this conversation.",
                fix="Its history and your message are kept. Retry, or go on from a recap.",
                output=error.output,
            ) from error
        return cls(link, saved_id, opened)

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
            listed = ", ".join(f"`{each}`" for each in offer.values) if offer else ""
            raise Refusal(
                f"{self.link.agent.label} has no {name} `{typed}`.",
                fix=f"It offers {listed}." if listed else f"It offers no choice of {name}.",
            )
        if value != offer.current:
            params = {"sessionId": self.id, **offer.params, offer.key: value}
            result = await self.link.request(offer.method, params)
            self.offers |= {name: replace(offer, current=value), **read_offers(result)}

    def note(self, update: Update) -> None:
        """Keep up with changes that the agent makes by itself."""
        if update.kind == "config_option_update":
            self.offers |= read_offers(update.body)
        elif update.kind == "current_mode_update" and "mode" in self.offers:
            self.offers["mode"] = replace(self.offers["mode"], current=update.body["currentModeId"])

    async def prompt(self, blocks: list[Json]) -> str:
        """Run a turn, and return why it stopped."""
        self.prompted = True
        params = {"sessionId": self.id, "prompt": blocks}
        result = await self.link.request("session/prompt", params, schema.PromptResponse)
        return str(result["stopReason"])

    async def steer(self, text: str) -> bool:
        """Put words into the running turn. False: the agent cannot, or the turn has ended."""
        if not (self.link.greeting.get("_meta") or {}).get("steering", {}).get("supported"):
            return False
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
        await self.link.notify("session/cancel", {"sessionId": self.id})
