import base64
import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.config import Config
from core.delivery.secret_values import (
    is_secret_name,
    looks_random,
    secrets_in_environment,
    secrets_in_file,
    secrets_in_text,
)
from core.starting.known_secrets import fetch_kept_secrets, keep_secrets
from core.worktrees.copying import env_values
from tests.support.repos import commit_files, make_repo

WORD = "swordfish"
"""Only its name can give this one away."""
RANDOM = "q7Zr2mXv9KtB4wLp"
SECRET_NAMES = """DB_PASS SECRET_KEY_BASE PGPASSWORD MYSQL_PWD apiKey X-Api-Key Authorization
_authToken GITHUB_PAT HASH_SALT AWS_SECRET_ACCESS_KEY API_KEY_2 client_secret --token"""
OTHER_NAMES = """PWD PATH GIT_AUTHOR_NAME SSH_AUTH_SOCK GIT_ASKPASS KEYBOARD MAX_TOKENS pass_env
AUTH_URL PASSWORD_FILE SORT_KEY PASSENGER_APP --no-auth"""
ORDINARY = """\
APP_NAME=Checkout
DB_NAME=customers
APP_URL=http://localhost:3000
AUTH_URL=http://auth:8080/realms/customers
AUTH_PROVIDER=keycloak
CACHE_KEY=products
MAIL_FROM="The Shop <hello@shop.example>"
MODEL=claude-sonnet-4-5-20250929
OTHER_MODEL=Qwen2.5-Coder-32B-Instruct
BUCKET=shop-uploads-eu-west-1
GUILD_ID=123456789012345678
LANG=en_US.UTF-8
DB_CHARSET=utf8mb4_unicode_ci
DB_PASSWORD=password
ADMIN_PASSWORD=${DB_PASSWORD}
GOOGLE_APPLICATION_CREDENTIALS=/etc/shop/google.json
HANDLER=CustomerOrderHistoryController
"""


@pytest.mark.parametrize(
    "name",
    [
        "DB_PASS",
        "SECRET_KEY_BASE",
        "PGPASSWORD",
        "MYSQL_PWD",
        "apiKey",
        "X-Api-Key",
        "Authorization",
        "_authToken",
        "GITHUB_PAT",
        "HASH_SALT",
        "AWS_SECRET_ACCESS_KEY",
        "API_KEY_2",
        "client_secret",
        "--token",
    ],
)
def test_the_names_of_secrets(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "PWD",
        "PATH",
        "GIT_AUTHOR_NAME",
        "SSH_AUTH_SOCK",
        "GIT_ASKPASS",
        "KEYBOARD",
        "MAX_TOKENS",
        "pass_env",
        "AUTH_URL",
        "PASSWORD_FILE",
        "SORT_KEY",
        "PASSENGER_APP",
        "--no-auth",
    ],
)
def test_names_that_only_resemble_them(name):
    assert not is_secret_name(name)


def test_ordinary_settings_are_not_secrets():
    assert secrets_in_file(ORDINARY) == set()


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        (f"DB=postgres://app:{WORD}@db/app", {WORD}),
        ("DB=postgres://app:p%40ss%20word@db/app", {"p%40ss%20word", "p@ss word"}),
        ("DB=postgres://shop:postgres@db/app", {"shop:postgres"}),
        (f"DB=Server=db;Password={WORD};Pooling=true", {WORD, f"{WORD};Pooling=true"}),
        (f"HOOK_URL=https://hooks.example/services/{RANDOM}", {RANDOM}),
        (f"DSN=https://{RANDOM}@errors.example/1", {RANDOM}),
        (f"ANYTHING={RANDOM}", {RANDOM}),
        ("ANYTHING=x7!Kp#2q", {"x7!Kp#2q"}),
        (f"# OLD_KEY={WORD}", {WORD}),
        (f"A_KEY={WORD}\nA_KEY=the-second", {WORD, "the-second"}),
        ("export B_KEY='beta$beta' # why", {"beta$beta"}),
        ('A_KEY="line-one\nline-two"', {"line-one", "line-two"}),
        (f"//registry.example/:_authToken={WORD}", {WORD}),
        (f"npm ci --token {WORD} && npm run auth:prepare-all", {WORD}),
        (f"curl -H 'Authorization: Bearer {WORD}' https://example.com/install", {WORD}),
        (f"curl -u deploy:{WORD} https://example.com/install", {WORD}),
        ('curl -H "Authorization: Bearer $DEPLOY_TOKEN" https://example.com/install', set()),
    ],
)
def test_what_is_secret_in_a_setting_or_a_command(text, secrets):
    assert secrets_in_file(text) == secrets


@pytest.mark.parametrize(
    "data",
    [
        f"API_KEY={WORD}\r\n".encode("utf-16"),
        f"API_KEY={WORD}\r\n".encode("utf-16-be"),
        f"API_KEY={WORD}\r\n".encode("utf-32"),
        b"A=b\n" + f"API_KEY={WORD}\r\n".encode("utf-16-le"),
        f"\ufeffAPI_KEY={WORD}\rA=b\r".encode(),
        f"NOTE=caf\xe9\nAPI_KEY={WORD}\n".encode("latin-1"),
        f'NOTE="no closing quote\nAPI_KEY={WORD}\nNAME="Shop"\n'.encode(),
        f'API_KEY="{WORD}\n'.encode(),
        f"API_KEY=`{WORD}`\n".encode(),
        f"API_KEY: {WORD}\n".encode(),
        f"API_KEY:{WORD} # why\n".encode(),
        f"export USER_NAME=app API_KEY={WORD}\n".encode(),
        f"$env:API_KEY = '{WORD}'\n".encode(),
    ],
)
def test_a_secret_is_found_however_the_file_is_written(tmp_path, data):
    (tmp_path / ".env").write_bytes(data)
    (tmp_path / "notes.txt").write_text("API_KEY=only-an-example")
    found = env_values(tmp_path, [Path(".env"), Path("notes.txt")])
    assert WORD in found and "only-an-example" not in found


@given(st.text(), st.text(), st.sampled_from(["{}={}", "{}: {}", "export {}='{}'", '"{}": "{}",']))
def test_no_other_line_can_conceal_a_secret(above, below, form):
    assert WORD in secrets_in_file("\n".join([above, form.format("DB_PASS", WORD), below]))


def test_generated_keys_look_random():
    rng = random.Random(1)
    for _ in range(300):
        data = rng.randbytes(24)
        base62 = "".join(rng.choices(string.ascii_letters + string.digits, k=32))
        assert all(map(looks_random, [data.hex(), base64.b64encode(data).decode(), base62]))
        assert secrets_in_text(f"ANYTHING={base64.b64encode(data).decode()}")


def test_an_inherited_variable_is_judged_by_its_name():
    variables = {"GIT_COMMIT": "5f3a9c1e" * 5, "DB_PASS": WORD, "PROXY": f"http://a:{RANDOM}@b"}
    assert secrets_in_environment(variables) == {WORD, RANDOM}


async def test_a_list_of_every_copied_value_is_reduced_to_its_secrets(tmp_path):
    repo = make_repo(tmp_path / "shop")
    commit_files(repo, {".gitignore": ".env\n"})
    (repo / ".env").write_text(f"{ORDINARY}DB_PASS={WORD}\n")
    config = Config(data_dir=tmp_path, repos={"shop": {"path": repo, "copy": ".env"}})
    still_there = ["Checkout", "shop-uploads-eu-west-1", WORD]
    gone = ["Storefront", "http://localhost:4000", RANDOM, "rotated-since", "db://a:hunter-two@b"]
    (tmp_path / "masked-values").write_text("".join(f"\n{v}" for v in [*still_there, *gone]))
    secrets = {WORD, RANDOM, "rotated-since", "hunter-two"}
    assert await fetch_kept_secrets(config) == secrets

    (repo / ".env").unlink()
    keep_secrets(tmp_path, {"barracuda"})
    assert await fetch_kept_secrets(config) == {*secrets, "barracuda"}
