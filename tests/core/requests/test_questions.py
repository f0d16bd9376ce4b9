import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.requests.questions import check_answers, fields_of, read_reply

COLOURS = {
    "type": "string",
    "oneOf": [{"const": "r", "title": "Red"}, {"const": "b", "title": "It’s blue"}],
}
SEVERAL = {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 1, "maxItems": 2}
CASES = [
    (COLOURS, {"red.": "r", "“it's BLUE”": "b", "2": "b", "r": "r"}, ["green", "3"]),
    ({"type": "string", "enum": ["2", "1"]}, {"1": "1"}, ["0"]),
    (SEVERAL, {"A, c": ["a", "c"], "b and a": ["b", "a"]}, ["a, b, c", "a, z"]),
    ({"type": "boolean"}, {"Yes!": True, "n": False}, ["perhaps"]),
    ({"type": "integer", "minimum": 0}, {" 1,200 ": 1200, "0": 0, "3.0": 3}, ["-1", "1.5", "1,5"]),
    ({"type": "number", "maximum": 1}, {"−0.5": -0.5, "1e-3": 0.001}, ["2", "nan", "-inf", "x"]),
    ({"type": "string", "minLength": 2, "maxLength": 3}, {"a\r\nb": "a\nb"}, ["a", "abcd"]),
    ({"type": "string", "pattern": "^(a+)+$"}, {"aa": "aa"}, ["a" * 5000 + "b"]),
    ({"type": "string", "pattern": "(?=a)"}, {"b": "b"}, []),
    ({"type": "string", "format": "email"}, {"a@b.co": "a@b.co"}, ["a@b", "a b@c.de"]),
    ({"type": "string", "format": "uri"}, {"https://a.b": "https://a.b"}, ["a.b"]),
    ({"type": "string", "format": "date"}, {"2030-01-31": "2030-01-31"}, ["2030-02-30"]),
    (
        {"type": "string", "format": "date-time"},
        {"2030-01-31 09:00z": "2030-01-31T09:00:00+00:00"},
        ["2030-01-31T09:00"],
    ),
]


def reply(properties, text, required=()):
    fields = fields_of({"properties": properties, "required": required})
    typed = read_reply(fields, text)
    return typed and check_answers(fields, typed)


@pytest.mark.parametrize(("schema", "valid", "invalid"), CASES)
def test_each_kind_of_field_takes_what_people_type(schema, valid, invalid):
    for text, value in valid.items():
        assert reply({"it": schema}, text) == ({"it": value}, {})
    for text in invalid:
        values, errors = reply({"it": schema | {"title": "The field"}}, text)
        assert not values and errors["f0"].startswith("The field needs")


def test_words_that_are_no_choice_go_to_the_text_beside_it():
    pair = {"question_0": COLOURS, "question_0_custom": {"type": "string"}}
    assert reply(pair, "Red") == ({"question_0": "r"}, {})
    assert reply(pair, "Teal, please") == ({"question_0_custom": "Teal, please"}, {})


def test_many_fields_are_typed_a_line_each():
    form = {"c": COLOURS | {"title": "Colour"}, "n": {"type": "integer"}}
    assert reply(form, "colour: red\r\n\r\nN: 4") == ({"c": "r", "n": 4}, {})
    assert reply(form, "Colour: red", ["n"])[1] == {"f1": "n needs an answer."}
    assert reply(form, "Whatever you think best") is None


@given(st.sampled_from([case[0] for case in CASES]), st.text() | st.lists(st.text(max_size=2)))
def test_whatever_a_form_sends_is_a_value_or_an_error(schema, sent):
    fields = fields_of({"properties": {"it": schema}, "required": ["it"]})
    values, errors = check_answers(fields, {"f0": sent})
    assert len(values) + len(errors) == 1
