"""The console's driver: people who are signed in, and see what their browsers would be sent."""

import asyncio
import hashlib
import secrets
import socket
import sqlite3
import time
from base64 import b64decode
from contextlib import closing, suppress
from urllib.parse import urljoin

import aiohttp

from core.access.people import OPERATOR, Account, remember_account
from core.delivery.places import Place
from core.store import Db
from tests.support import chat
from tests.support.chat import PEOPLE, Feed, Platform, Seen, SeenForm
from tests.support.web.client import Client
from tests.support.web.markup import parse

ACCOUNTS = {name: Account("slack", f"U{name.upper()}", name) for name in PEOPLE}


def add_link(db, account, now):
    """A sign-in link, in a form that every release's store takes."""
    if account != OPERATOR:
        remember_account(db, account)
    token = secrets.token_hex(24)
    hashed = hashlib.sha256(token.encode()).hexdigest()
    db.insert("console_tokens", hash=hashed, kind="link", account=account.key, expires_at=now + 900)
    return f"/sign-in?token={token}"


async def read_card(client, html, thread):
    card = parse(html).with_class("card")[0]
    seen = Seen(card.attrs.get("id", secrets.token_hex(4)), card.text, raw=(thread, card))
    for element in card.walk():
        if "download" in element.attrs:
            url = element.attrs["href"]
            seen.files[element.attrs["download"]] = (
                b64decode(url.partition(",")[2])
                if url.startswith("data:")
                else await (await client.get(url)).read()
            )
        elif element.has("entry"):
            seen.menu.append(element.text)
        elif element.has("button") and {"data-action", "href"} & set(element.attrs):
            seen.buttons.append(element.text)
        if "href" in element.attrs and "download" not in element.attrs:
            seen.links[element.text] = urljoin(client.url, element.attrs["href"])
    notified = card.attrs.get("data-notify", "").split()
    seen.pinged = {name for name, account in ACCOUNTS.items() if account.key in notified}
    return seen


class Page(Feed):
    """A thread that is open in someone's browser, and connects again as a browser does."""

    def __init__(self, client, thread, private=None):
        self.thread = thread
        self._client = client
        self._private = private
        self._cards, self._views = {}, {}
        self._tried = asyncio.Event()
        self.task = asyncio.create_task(self._follow())

    async def opened(self):
        await self._tried.wait()
        if self.task.done():
            self.task.result()
        return self

    async def messages(self):
        await self.opened()
        cards = [self._cards[card_id] for card_id in sorted(self._cards)]
        return [seen for seen in cards if not seen.raw[1].has("kind-prompt")]

    async def _follow(self):
        try:
            while True:
                with suppress(aiohttp.ClientError):
                    async for name, data in self._client.events(f"/t/{self.thread}/events"):
                        await self._apply(name, data)
                self._tried.set()
                await asyncio.sleep(0.05)
        finally:
            self._tried.set()

    async def _apply(self, name, data):
        if name == "ready":
            self._tried.set()
        elif self._private is not None:
            if name == "whisper":
                self._private.append(await read_card(self._client, data["html"], self.thread))
                self._views |= {data["view"]: len(self._private) - 1} if data["view"] else {}
            for view, at in self._views.items() if name == "changed" else ():
                html = await (await self._client.get(f"/t/{self.thread}/views/{view}")).text()
                self._private[at] = await read_card(self._client, html, self.thread)
        elif name == "order":
            self._cards = {n: self._cards[n] for n in data if n in self._cards}
        elif name == "card" and data["html"]:
            self._cards[data["id"]] = await read_card(self._client, data["html"], self.thread)
        elif name == "card":
            self._cards.pop(data["id"], None)


class Private(Feed):
    def __init__(self):
        self.seen = []

    async def messages(self):
        return list(self.seen)


class View(Feed):
    def __init__(self, person, name):
        self._person, self._name = person, name

    async def messages(self):
        client = await self._person.client()
        html = await (await client.get(f"/views/{self._name}")).text()
        return [await read_card(client, html, "")] if html else []


class Person(chat.Person):
    def __init__(self, driver, name):
        self.name = name
        self.key = ACCOUNTS[name].key
        self.private = Private()
        self._driver = driver
        self._pages = {}

    async def client(self):
        return await self._driver.client_of(ACCOUNTS[self.name])

    async def mention(self, text, channel="general", files=None):
        if channel != "general":
            raise NotImplementedError("The console has no channels.")
        thread = await self._driver.open_thread(secrets.token_hex(8))
        await self.reply(thread, text, files=files)
        return thread

    async def direct_message(self, text):
        raise NotImplementedError("The console has no direct messages.")

    async def reply(self, thread, text, mention=False, files=None):
        client = await self._open(thread.thread)
        text = f"@threadhand {text}" if mention else text
        await self._accepted(await client.send(thread.thread, text, files))

    async def edit(self, sent, text):
        raise NotImplementedError("A message sent in the console cannot be edited.")

    async def delete(self, sent):
        raise NotImplementedError("A message sent in the console cannot be deleted.")

    async def home(self):
        """The first card on this person's home page."""
        client = await self.client()
        return await read_card(client, await (await client.get("/parts/home")).text(), "")

    def view(self, name):
        """A card of this person's inbox page: `inbox`, or the `daily` digest."""
        return View(self, name)

    async def click(self, message, label, row=None):
        answer = await self._press(message, label, row)
        assert "form" not in answer, f"{label} opened a form."

    async def open_form(self, message, label, row=None):
        answer = await self._press(message, label, row)
        assert "form" in answer, f"{label} opened no form: {await self.private.text()}"
        return _read_form(answer["form"], message)

    async def submit(self, form, values):
        message, element = form.raw
        assert set(values) <= set(form.fields), f"The form has only {list(form.fields)}."
        filled = {}
        for field in element.with_class("field"):
            label = field.with_class("label")[0].text
            filled[field.attrs["data-name"]] = value = _fill(field, values.get(label))
            if not value and any("required" in each.attrs for each in field.walk()):
                return f"{label} is required."
        answer = await self._post_click(message, element.attrs["data-submit"], filled)
        return "\n".join(answer.get("errors", {}).values())

    def mention_of(self):
        return f"@{self.name}"

    async def _open(self, thread):
        client = await self.client()
        if thread and thread not in self._pages:
            self._pages[thread] = Page(client, thread, self.private.seen)
            self._driver.pages.append(self._pages[thread])
            await self._pages[thread].opened()
        return client

    async def _press(self, message, label, row):
        scopes = [message.raw[1]]
        if row:
            rows = scopes[0].with_class("row")
            scopes = [each for each in rows if row in each.with_class("row-title")[0].text]
        actions = [
            element.attrs["data-action"]
            for scope in scopes
            for element in scope.walk()
            if "data-action" in element.attrs and element.text == label
        ]
        assert actions, f"There is no {label!r} in {message}."
        return await self._post_click(message, actions[0])

    async def _post_click(self, message, action, values=None):
        thread = message.raw[0]
        client = await self._open(thread)
        path = f"/t/{thread}/clicks" if thread else "/clicks"
        response = await client.post(path, json={"action": action, "values": values})
        answer = await response.json() if await self._accepted(response) else {}
        if "card" in answer:
            seen, shown = await read_card(client, answer["card"], thread), self.private.seen
            old = [n for n, each in enumerate(shown) if each.id == message.id]
            if answer.get("replace") and old:
                seen.id, shown[old[0]] = message.id, seen
            else:
                shown.append(seen)
        return answer

    async def _accepted(self, response):
        """A page shows a refusal to the person who caused it."""
        assert response.status < 500, await response.text()
        if not response.ok:
            text = (await response.text()).replace("`", "")
            self.private.seen.append(Seen(secrets.token_hex(4), text))
        return response.ok


def _read_form(html, message):
    (form,) = [element for element in parse(html).walk() if element.tag == "form"]
    fields = {
        field.with_class("label")[0].text: [c.text for c in field.with_class("choice-label")]
        for field in form.with_class("field")
    }
    title = next(element.text for element in form.walk() if element.tag == "h2")
    return SeenForm(title, fields, raw=(message, form))


def _fill(field, given):
    inputs = [element for element in field.walk() if element.tag in ("input", "textarea")]
    if field.attrs["data-kind"] in ("line", "text"):
        return inputs[0].attrs.get("value", inputs[0].text) if given is None else given
    labels = [label.text for label in field.with_class("choice-label")]
    if given is None:
        chosen = [each for each in inputs if "checked" in each.attrs]
    else:
        chosen = [inputs[labels.index(x)] for x in ([given] if isinstance(given, str) else given)]
    values = [each.attrs["value"] for each in chosen]
    return values if field.attrs["data-kind"] == "choices" else "".join(values)


class Driver(Platform):
    name = "web"

    def __init__(self, speed=None):
        self.pages = []
        self._people = {name: Person(self, name) for name in PEOPLE}
        self._clients = {}
        self._threads = {}
        self._signing_in = asyncio.Lock()

    async def start(self):
        # Bound but not listening: the port stays free for the daemon, also while that restarts.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("", 0))

    async def close(self):
        for page in self.pages:
            page.task.cancel()
        ends = await asyncio.gather(*(page.task for page in self.pages), return_exceptions=True)
        for client in self._clients.values():
            await client.close()
        self._reserved.close()
        assert not [end for end in ends if isinstance(end, Exception)]

    def config(self):
        return {"web": {"enabled": True, "port": self._reserved.getsockname()[1]}}

    async def wait_until_connected(self, daemon):
        self._daemon = daemon

    def person(self, name):
        return self._people[name]

    def channel(self, name, members=None):
        raise NotImplementedError("The console has no channels.")

    def leave(self, person_name, channel_name):
        raise NotImplementedError("The console has no channels.")

    def channel_feed(self, name):
        raise NotImplementedError("The console has no channels.")

    async def threads(self):
        sql = "SELECT place FROM showings WHERE platform = 'web' GROUP BY place ORDER BY min(id)"
        rows = await self._in_store(lambda db: db.all(sql))
        return [await self.open_thread(Place.parse(row["place"]).thread) for row in rows]

    async def open_thread(self, thread):
        """As the operator sees it, who may read every thread."""
        client = await self.client_of(OPERATOR)
        if thread not in self._threads:
            self._threads[thread] = Page(client, thread)
            self.pages.append(self._threads[thread])
        return await self._threads[thread].opened()

    async def client_of(self, account):
        async with self._signing_in:
            if account.key not in self._clients:
                client = self._clients[account.key] = Client(self._daemon.console_url)
                now = getattr(self._daemon, "now", time.time)()
                await client.sign_in(await self._in_store(add_link, account, now))
        return self._clients[account.key]

    async def sign_in_again(self):
        for account in (OPERATOR, *ACCOUNTS.values()):
            if client := self._clients.get(account.key):
                await client.sign_in(await self._in_store(add_link, account, time.time()))

    async def _in_store(self, work, *args):
        def run():
            # Not the store's own `connect`, which would migrate it under an older daemon.
            path = self._daemon.data_dir / "threadhand.db"
            with closing(sqlite3.connect(path, isolation_level=None, factory=Db)) as db:
                db.row_factory = sqlite3.Row
                return work(db, *args)

        return await asyncio.to_thread(run)
