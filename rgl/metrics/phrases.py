"""Noun phrases and negation, found by rule, so that CHAIR needs no parser.

Each token gets a one-letter tag, and the rules are regular expressions over a sentence's tags.
"""

import re
from collections.abc import Collection, Sequence

from rgl.metrics.tokenizer import tokenize

_CLASSES = {
    # Determiners and numbers. What a definite one introduces exists, even under a negation: "not on the couch".
    "a": "a an any some another other single one two three four five six seven eight nine ten several",
    "t": "the this that these those his her its their my your our each every both many few 's",
    # Words that negate a noun phrase, those that do so with "of" or "than", and those that negate a verb.
    "n": "no without neither nor zero lack lacks lacking absence devoid",
    "i": "instead rather",
    "v": "not n't never",
    # What may stand between "not" and its verb, the forms of "be" and "have", and words for being in the picture.
    "x": "appear appears seem seems to actually even really clearly currently yet been being",
    "b": "is are was were be",
    "h": "has have had",
    "s": "visible present shown pictured depicted seen",
    # What joins noun phrases, and what ends them.
    "f": "of than",
    "o": "or",
    ",": ",",
    ".": """
        . and but while as if because so only just also there here it he she they we i you who which where when what
        in on at by with for from into onto over under above below behind beside between near next around through
        across along against inside outside up down off out about towards toward atop beneath underneath past during
        do does did can ca could will would may might
    """,
}
_TAGS = {word: tag for tag, words in _CLASSES.items() for word in words.split()}
_BREAK = re.compile(r"(,(?!\d)|[;:!?()\[\]\n—]|\.(?!\w))")

# "N" tags an object's name, "g" another word that ends in -s or -ing, and "w" any other word.
_NOUN = "a*+(?>[wgs]?w{0,3}N+|[wgs]w{0,2}g?)"
_PHRASE = f"{_NOUN}(?:f{_NOUN})?"
_LIST = f"{_PHRASE}(?:(?:,{_PHRASE})*+,?[on]{_PHRASE})*"
_NEGATED = re.compile(f"(?:nf?|if|v[xb]*[wgh]?){_LIST}|(?<!N)N++bvb?s")
_NOUN_PHRASE = re.compile(r"(?:^|(?<=[at]))[wgsN]+(?:fa*[wgsN]+)?|(?<=[.,fonbh])[wgs]*+N+")


def split_words(sentence: str) -> list[str]:
    """A sentence's tokens, with "," for a comma and "." for any other mark that ends a clause."""
    words = []
    for place, part in enumerate(_BREAK.split(sentence.strip(" ."))):
        words += ["," if part == "," else "."] if place % 2 else tokenize(part)
    return words


def tag_words(words: Sequence[str], named: Collection[int] = ()) -> str:
    """A letter for each word. The words at the places `named` are objects' names."""
    return "".join("N" if place in named else _tag(word) for place, word in enumerate(words))


def _tag(word: str) -> str:
    return _TAGS.get(word) or ("a" if word.isdigit() else "g" if word.endswith(("s", "ing")) else "w")


def negated_places(tags: str) -> set[int]:
    """The words that are said not to be there: "no cats or dogs", "is not wearing a tie", "a cup is not visible"."""
    return {place for match in _NEGATED.finditer(tags) for place in range(*match.span())}


def noun_phrases(tags: str) -> list[bool]:
    """For each noun phrase, whether it has an object's name. "A group of people" is one phrase."""
    return ["N" in phrase for phrase in _NOUN_PHRASE.findall(tags)]
