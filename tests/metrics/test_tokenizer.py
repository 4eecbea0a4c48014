import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgl.metrics import tokenize

# What the Stanford tokenizer and the COCO filter make of each.
CASES = {
    "The dog's bowl isn't full; they've left.": "the dog 's bowl is n't full they 've left",
    "I cannot, and I'm not gonna": "i can not and i 'm not gon na",
    'She said "stop" -- twice... (loudly)': "she said stop twice -lrb- loudly -rrb-",
    "the girls' “red” kite isn’t here": "the girls red kite is n't here",
    "Mr. Lee of the U.S. came at 5 p.m. on Jan. 3": "mr. lee of the u.s. came at 5 p.m. on jan. 3",
    "shirt no. 5 says no. Plan B. The end": "shirt no. 5 says no plan b the end",
    "$5.00, 3,000 and 50% at 10:30": "$ 5.00 3,000 and 50 % at 10:30",
    "a 5-year-old's t-shirt and/or a 1.5-inch x-ray": "a 5-year-old 's t-shirt and/or a 1.5-inch x-ray",
    "1 1/2 cups": "1\xa01/2 cups",
    "rock'n'roll at five o'clock in the '90s": "rock 'n' roll at five o'clock in the '90s",
    "AT&T and r&b, wow!!": "at&t and r & b wow !!",
    "see www.example.com or #tag :)": "see www.example.com or #tag :-rrb-",
    "red,white.Blue": "red white.blue",
    "café 東京 привет 😀": "café 東京 привет",
    "two\nlines\r\nand\u2028more ||| here": "two lines and more | | | here",
    " ... ": "",
}


@pytest.mark.parametrize(("sentence", "tokens"), CASES.items())
def test_treebank_rules(sentence, tokens):
    assert " ".join(tokenize(sentence)) == tokens


@given(st.text() | st.text("aAn't.,-/ 1(&’\n"))
def test_any_text_gives_tokens_without_spaces(text):
    assert all(token and not set(token) & set(" \n\r\t") for token in tokenize(text))


def test_real_sentences(shared):
    pairs = json.loads((shared / "data/metrics/ptb_tokens.json").read_text())
    assert [sentence for sentence, tokens in pairs if " ".join(tokenize(sentence)) != tokens] == []
