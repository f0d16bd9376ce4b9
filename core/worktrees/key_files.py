"""Which files are made to hold keys, going by their names."""

import re

_KEY_FILE = re.compile(
    r"\.env(rc)?([._-].*)?|.*\.(env|pem|key|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|\.(npmrc|netrc|pypirc|pgpass|git-credentials|dev\.vars)",
    re.DOTALL,
)
_BACKUP = re.compile(r"(~|\.(bak|backup|old|orig|save))$")
_SAMPLE_OR_SOURCE = re.compile(
    r"(^|[._-])(example|sample|template|tmpl|tpl|dist|schema)([._-]|$)|\.(md|[cm]?[jt]s|py)$"
)
_SECRET_SETTINGS = re.compile(
    r"(.*(secret|credential|service.?account).*|database)\.(json|ya?ml|toml|ini|properties)"
    r"|credentials|.*\.tfvars"
)


def may_hold_secrets(name: str) -> bool:
    """Whether an ignored file may hold secrets. A tracked `secrets.yaml` is usually a template."""
    return is_key_file(name) or bool(_SECRET_SETTINGS.fullmatch(name.casefold()))


def is_key_file(path: str) -> bool:
    """`.env.local` is one; `.env.example` and `.env.d.ts`, which are written to be shared, not."""
    name = _BACKUP.sub("", path.rpartition("/")[2].casefold())
    is_shared = "env" in name and _SAMPLE_OR_SOURCE.search(name)
    return bool(_KEY_FILE.fullmatch(name)) and not is_shared
