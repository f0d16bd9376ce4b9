import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.start.named import named_in, pointed_at
from bot.start.options import Unclear
from bot.start.resolve import choose_project
from core.config import Config

NAMES = ["flask", "flask-login", "next.js"]


@pytest.mark.parametrize(
    ("text", "named", "pointed"),
    [
        ("In Flask, where is the cookie signed?", ["flask"], "flask"),
        ("`flask-login`: do as next.js does", ["flask-login", "next.js"], "flask-login"),
        ("fix the build in the next.js repo.", ["next.js"], "next.js"),
        ("is it faster in flask?", ["flask"], None),
        ("in flask, as in the next.js repo", ["flask", "next.js"], "flask"),
        ("add a route like the one in the flask repo", ["flask"], None),
        ("port what is in the flask repo to next.js", ["flask", "next.js"], None),
        ("in “flask”, where is it?", ["flask"], "flask"),
        ("in _flask_, where is it?", ["flask"], "flask"),
        ("flask\uff1a修复登录", ["flask"], "flask"),
        ("修复flask的登录", ["flask"], None),
        ("flaskのログインを直して", ["flask"], None),
        ("flask_login, flaské", [], None),
        ("see flask/app.py, src/flask, flask.json and flasks", [], None),
    ],
)
def test_what_a_task_names(text, named, pointed):
    assert (named_in(text, NAMES), pointed_at(text, NAMES, "repo")) == (named, pointed)


@given(st.lists(st.sampled_from([*NAMES, *" ,:`/.-", "in ", "the ", " repo", "x"])).map("".join))
def test_what_is_pointed_at_is_named(text):
    assert pointed_at(text, NAMES, "repo") in (None, *named_in(text, NAMES))


def test_a_project_that_the_task_names_comes_before_the_last_one(tmp_path):
    projects = {"web": {"path": "web"}, "api": {"path": "api"}}
    config = Config(repos={"shop": {"path": tmp_path, "projects": projects}})
    assert choose_project(config, "shop", None, "web", "fix the build") == "web"
    assert choose_project(config, "shop", None, "web", "in api, fix the build") == "api"
    assert choose_project(config, "shop", None, ".", "in api, fix the build") == "api"
    assert choose_project(config, "shop", None, ".", "the api is slow") is None
    with pytest.raises(Unclear):
        choose_project(config, "shop", None, "web", "the api is slow")
