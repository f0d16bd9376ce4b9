"""An admin's order about agents, and what can come of it."""

import time
from dataclasses import dataclass

from bot.framework.app import App
from core.access.audit import AuditEntry, add_audit_entry
from core.access.people import Person
from core.delivery.cards import Button, Card, Text, act
from core.errors import Refusal


@dataclass(frozen=True)
class Question:
    """Nothing was done. The order runs when it comes again with `consent`."""

    text: str
    label: str
    words: tuple[str, ...]
    consent: str
    """Names what was asked, so that an old button cannot agree to something newer."""

    @property
    def card(self) -> Card:
        agree = Button(self.label, act("agents_yes", self.consent, *self.words), "danger")
        return Card(blocks=(Text(self.text),), buttons=(agree,), tone="attention")


@dataclass(frozen=True)
class Started:
    job_id: int


Outcome = Card | Question | Started


@dataclass(frozen=True)
class Order:
    app: App
    person: Person
    verb: str
    text: str
    """What follows the verb."""
    consent: str = ""

    @property
    def words(self) -> list[str]:
        return [word.strip("`\"'“”‘’<>") for word in self.text.split()]

    @property
    def name(self) -> str:
        if not self.words:
            raise Refusal("Which agent?", fix=f"Send `!agents {self.verb} NAME`.")
        return self.app.catalog.name_of(self.words[0].rstrip(".,"))

    @property
    def present_name(self) -> str:
        if self.name not in self.app.catalog.present():
            self.app.catalog.find(self.name)  # Refuses, and names those that there are.
        return self.name

    async def record(self, subject: str) -> None:
        entry = AuditEntry(time.time(), None, self.person.id, f"agents {self.verb}", subject)
        await self.app.store.run(add_audit_entry, entry)
