"""What a browser does with the console, over plain HTTP."""

import json
import secrets

import aiohttp
from yarl import URL


class Client:
    def __init__(self, url):
        self.url = url.rstrip("/")
        self.headers = {"Origin": str(URL(url).origin()), "Threadhand-Key": ""}
        self.http = aiohttp.ClientSession(
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            connector=aiohttp.TCPConnector(force_close=True, limit=0),
            timeout=aiohttp.ClientTimeout(),
        )

    async def sign_in(self, link):
        token = URL(link).query["token"]
        response = await self.post("/sign-in", data={"token": token}, allow_redirects=False)
        if response.status == 303:  # A release with cookies, in the upgrade test.
            self.headers["Threadhand-Key"] = response.headers["Location"].partition("#key=")[2]
            return
        assert response.status == 200, await response.text()
        self.headers["Threadhand-Key"] = (await response.json())["key"]

    async def get(self, path, **options):
        return await self._request("GET", path, **options)

    async def post(self, path, **options):
        return await self._request("POST", path, **options)

    async def send(self, thread, text, files=None, message_id=None):
        form = aiohttp.FormData(quote_fields=False, default_to_multipart=True)
        form.add_field("id", message_id or secrets.token_hex(8))
        form.add_field("text", text)
        for name, (data, mime) in (files or {}).items():
            form.add_field("files", data, filename=name, content_type=mime)
        return await self.post(f"/t/{thread}/messages", data=form)

    async def events(self, path):
        """Yields (name, data) until the console hangs up."""
        url = self.url + path
        async with self.http.get(url, headers=self.headers, raise_for_status=True) as response:
            pending = b""
            async for chunk in response.content.iter_any():
                *events, pending = (pending + chunk).split(b"\n\n")
                for event in events:
                    name, data = (line.partition(": ")[2] for line in event.decode().split("\n"))
                    yield name, json.loads(data)

    async def close(self):
        await self.http.close()

    async def _request(self, method, path, headers=None, **options):
        url = path if path.startswith("http") else self.url + path
        headers = self.headers | (headers or {})
        if method == "GET":
            headers.pop("Origin", None)
        response = await self.http.request(method, url, headers=headers, **options)
        if passes := response.headers.get("Threadhand-Passes"):
            self.headers["Threadhand-Passes"] = passes
        await response.read()
        return response
