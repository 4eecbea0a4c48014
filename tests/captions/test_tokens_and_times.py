import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgl.captions import parse_spans, parse_time, tokenize
from rgl.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("  A man runs,then stops.", "A man runs , then stops ."),
        ("She can’t find the girls' T-shirts", "She ca n't find the girls ' T-shirts"),
        ("It's 3.5 m (or 1,000 ft)... at 10:30 in the U.S.", "It 's 3.5 m ( or 1,000 ft ) ... at 10:30 in the U.S."),
        ("the man 's 'dog'", "the man 's ' dog '"),
        ("cafe\u0301\xa0नमस्ते мир!", "café नमस्ते мир !"),
        ("", ""),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


@given(st.text())
def test_any_text_gives_tokens_without_spaces(text):
    assert all(token.split() == [token] for token in tokenize(text))


@given(st.text("abN't -.,:19s\n"))
def test_no_character_is_lost(text):
    assert "".join(tokenize(text)) == "".join(text.split())


@pytest.mark.parametrize("text", ["62.5", " 62,5 ", "62.5 s", "1:02.5", "01:02,50", "0:01:02.500", "6.25E+01"])
def test_times(text):
    assert parse_time(text) == 62.5


@pytest.mark.parametrize("text", ["1,234.5", "1.234,5", "1\xa0234,5"])
def test_grouped_thousands(text):
    assert parse_time(text) == 1234.5


@pytest.mark.parametrize(
    "text", ["", "soon", "-1", "nan", "inf", "1:75", "1:61:00", "1.2.3", "1:02:00 AM", "00:00:01:12"]
)
def test_what_is_not_a_time(text):
    with pytest.raises(InputError, match="is not a time"):
        parse_time(text)


@pytest.mark.parametrize("text", ["0-4.5,4.5-69", "4.5 – 1:09, 0-4.5,", "0-4,5; 4,5-69"])
def test_spans(text):
    assert parse_spans(text) == [(0, 4.5), (4.5, 69)]


@pytest.mark.parametrize("text", ["", "4", "5-2", "3-3", "0-4,5,4,5-9", "a-b", "0-1-2"])
def test_what_are_not_spans(text):
    with pytest.raises(InputError):
        parse_spans(text)
