"""Clicks, forms and the Home tab."""

import asyncio
import json
import logging
import secrets
from dataclasses import asdict, dataclass, replace
from weakref import WeakValueDictionary

from cachetools import FIFOCache

from adapters.slack import blocks, modals
from adapters.slack.api import Api, Json
from adapters.slack.private import Private
from adapters.slack.workspace import Workspace
from core.access.people import Account
from core.delivery.cards import Action, Card, File, Text
from core.delivery.events import Click, Receiver, Replace, Reply
from core.delivery.forms import Form, FormErrors, Values
from core.delivery.places import Place
from core.delivery.surface import DeliveryError
from core.tasks import Tasks

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Origin:
    """Where a click came from. A modal carries it, so that it can be sent after a restart."""

    place_key: str = ""
    response_url: str = ""
    """Set when a private message was clicked."""
    action: str = ""
    page: int = 0
    draft: str = ""
    """Names the pages so far of a form that has several."""

    @property
    def place(self) -> Place | None:
        return Place.parse(self.place_key) if self.place_key else None

    def encode(self) -> str:
        return json.dumps(asdict(self))


class Interactions:
    def __init__(
        self, api: Api, receiver: Receiver, workspace: Workspace, private: Private, tasks: Tasks
    ) -> None:
        self._api = api
        self._receiver = receiver
        self._workspace = workspace
        self._private = private
        self._tasks = tasks
        self._drafts = FIFOCache[str, tuple[Form, Values]](50)
        self._homes: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def show_home(self, account: Account, card: Card | None = None) -> None:
        # Slack keeps whichever view arrives last, so an older one must not be under way.
        async with self._homes.setdefault(account.id, asyncio.Lock()):
            card = card or await self._receiver.home(account)
            view = {"type": "home", "blocks": blocks.view_blocks(card, controls_first=True)}
            await self._api.call("views.publish", user_id=account.id, view=view)

    async def click(self, body: Json) -> None:
        control = body["actions"][0]
        chosen = (control.get("selected_option") or {}).get("value", "").partition(" ")[2]
        if not (encoded := control.get("value") or chosen):
            return  # A link was opened.
        account = await self._workspace.fetch_account(body["user"]["id"])
        origin = _origin_of(body)
        reply = await self._receiver.click(Click(account, Action.decode(encoded), origin.place))
        self._tasks.spawn(self._answer_click(account, origin, reply, body))

    async def submit(self, body: Json) -> Json:
        """Returns what the acknowledgement has to carry."""
        view = body["view"]
        origin = _Origin(**json.loads(view["private_metadata"]))
        values: Values = modals.values_of(view)
        if origin.draft:
            if origin.draft not in self._drafts:
                why = Text("Threadhand restarted while this form was open. Open it again.")
                return _update(modals.card_modal(Card(blocks=(why,)), origin.encode()))
            form, earlier = self._drafts[origin.draft]
            on_page = {field.name for field in modals.fields_on(form, origin.page)}
            values = {**{k: v for k, v in earlier.items() if k not in on_page}, **values}
            if modals.fields_on(form, origin.page + 1):
                return _update(self._form_modal(form, origin, origin.page + 1, values))
            self._drafts[origin.draft] = (form, values)
        account = await self._workspace.fetch_account(body["user"]["id"])
        click = Click(account, Action.decode(origin.action), origin.place, values)
        reply = await self._receiver.click(click)
        if isinstance(reply, FormErrors):
            return self._errors(reply, view, origin, values)
        if isinstance(reply, Form):
            return _update(self._form_modal(reply, origin))
        if origin.place is None and isinstance(reply, Card) and _suits_a_modal(reply):
            self._tasks.spawn(self.show_home(account))
            return _update(modals.card_modal(reply, origin.encode()))
        self._tasks.spawn(self._answer(account, origin, reply))
        return {}

    async def _answer_click(
        self, account: Account, origin: _Origin, reply: Reply, body: Json
    ) -> None:
        in_modal = body.get("view", {}).get("type") == "modal"
        if isinstance(reply, FormErrors):
            reply = reply.form
        if in_modal and not isinstance(reply, Card | Form):
            reply = reply.card if reply else Card(blocks=(Text("Done."),))
        view = None
        if isinstance(reply, Form):
            view = self._form_modal(reply, origin)
            reply = Card(blocks=(Text("Slack did not open the form. Press the button again."),))
        elif isinstance(reply, Card) and origin.place is None and _suits_a_modal(reply):
            view = modals.card_modal(reply, origin.encode())
        try:
            if view and in_modal:
                await self._api.call("views.update", view_id=body["view"]["id"], view=view)
            elif view:
                await self._api.call("views.open", trigger_id=body["trigger_id"], view=view)
            reply = None if view else reply
        except DeliveryError as error:
            log.warning("Could not open a modal: %r", error)
        await self._answer(account, origin, reply)

    async def _answer(
        self, account: Account, origin: _Origin, reply: Card | Replace | None
    ) -> None:
        if isinstance(reply, Card):
            await self._private.show(origin.place, account.id, reply)
        if origin.place is None:
            await self.show_home(account, reply.card if isinstance(reply, Replace) else None)
        elif isinstance(reply, Replace):
            await self._private.show(origin.place, account.id, reply.card, origin.response_url)

    def _form_modal(
        self, form: Form, origin: _Origin, page: int = 0, values: Values | None = None
    ) -> Json:
        draft = secrets.token_hex(8) if modals.fields_on(form, 1) else ""
        if draft:
            self._drafts[draft] = (form, values or {})
        if values:
            typed = {k: v if isinstance(v, str) else tuple(v) for k, v in values.items()}
            fields = (replace(f, default=typed.get(f.name, f.default)) for f in form.fields)
            form = replace(form, fields=tuple(fields))
        origin = replace(origin, action=form.action.encode(), page=page, draft=draft)
        return modals.form_modal(form, page, origin.encode())

    def _errors(self, reply: FormErrors, view: Json, origin: _Origin, values: Values) -> Json:
        """Slack shows errors only under the inputs on screen. Others go above the form."""
        inputs = {block["block_id"] for block in view["blocks"] if block["type"] == "input"}
        if reply.errors and inputs >= reply.errors.keys():
            errors = {name: text.replace("`", "") for name, text in reply.errors.items()}
            return {"response_action": "errors", "errors": errors}
        labels = {field.name: f"{field.label}: " for field in reply.form.fields}
        said = [f"❌ {labels.get(name, '')}{text}" for name, text in reply.errors.items()]
        form = replace(reply.form, intro="\n".join([*said, reply.form.intro]).strip())
        first = next((at for at, name in enumerate(labels) if name in reply.errors), 0)
        return _update(self._form_modal(form, origin, first // modals.FIELDS_A_PAGE, values))


def _origin_of(body: Json) -> _Origin:
    container = body["container"]
    if container["type"] == "view":
        return _Origin()
    # A click on a private message need not say which thread it is in, so its controls do.
    thread = body["actions"][0]["action_id"].partition("@")[2] or container.get("thread_ts")
    thread = thread or body.get("message", {}).get("thread_ts", "")
    place = Place(
        "slack", container["channel_id"], "" if thread == container["message_ts"] else thread
    )
    return _Origin(place.key, body["response_url"] if container.get("is_ephemeral") else "")


def _suits_a_modal(card: Card) -> bool:
    return not any(isinstance(block, File) for block in card.blocks)


def _update(view: Json) -> Json:
    return {"response_action": "update", "view": view}
