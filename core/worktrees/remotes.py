"""Which remote a branch goes to, and where that is on the web."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from core.worktrees.git import Checkout

_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/"
    r"|(?:[^/@:]+@)?(?P<short>[\w.-]+):(?!//)/?)(?P<path>.+?)(?:\.git)?/*"
)


@dataclass(frozen=True)
class Remote:
    name: str
    host: str = ""
    """Empty for a folder on this machine."""
    path: str = ""
    """On GitHub, `owner/name`."""
    site: str = ""

    def is_on(self, host: str) -> bool:
        return self.host.removeprefix("www.").removeprefix("ssh.") == host.lower().partition(":")[0]

    def compare_link(self, base: str, branch: str) -> str:
        """The page that starts a pull request. Gitea and Forgejo have GitHub's."""
        if not self.host:
            return ""
        home = f"{self.site}/{quote(self.path)}"
        if "gitlab" in self.host:
            ends = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
            return f"{home}/-/merge_requests/new?{urlencode(ends)}"
        if self.host == "bitbucket.org":
            return f"{home}/pull-requests/new?{urlencode({'source': branch, 'dest': base})}"
        return f"{home}/compare/{quote(base)}...{quote(branch)}"


def parse_remote(name: str, url: str) -> Remote:
    """A password in the address is left out."""
    if not (found := _ADDRESS.fullmatch(url.strip())):
        return Remote(name)
    host = (found["host"] or found["short"]).lower()
    on_web = found["scheme"] in ("http", "https")
    site = f"{found['scheme']}://{host}{found['port'] or ''}" if on_web else f"https://{host}"
    return Remote(name, host, found["path"], site)


async def find_remote(repo: Checkout, base: str | None = None) -> Remote | None:
    """The one that the base branch tracks, else `origin`, else the first."""
    if not (names := (await repo.git("remote")).split()):
        return None
    tracked = await repo.ask("config", f"branch.{base}.remote") if base else None
    name = next(name for name in (tracked, "origin", names[0]) if name in names)
    # The address as written names the host better than a mirror does, unless it is a shorthand.
    written = parse_remote(name, await repo.ask("config", f"remote.{name}.url") or "")
    if "." in written.host:
        return written
    return parse_remote(name, await repo.git("remote", "get-url", name))
