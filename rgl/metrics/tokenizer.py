"""Penn Treebank tokens as the COCO caption tools make them: in lower case, without punctuation.

Like the Stanford tokenizer (3.4.1), this is a lexer: at each place the rule with the longest match wins, and of equals
the first. A rule's group 1, where it has one, is the token; the rest of its match is context, which counts towards the
length but is read again.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

_DROPPED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";", ""])

# Brackets stay: the COCO tools look for "-LRB-" after they have lowered the case.
_SPELLINGS = {
    **dict(zip("()[]{}", ["-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"], strict=True)),
    **dict.fromkeys([*'"‘’‚‛“”„‟‹›«»–—―…\x91\x92\x93\x94\x96\x97', "&quot;", "&apos;", "&nbsp;"], ""),
    **{"&amp;": "&", "&lt;": "<", "&gt;": ">", "£": "#", "€": "$", "¤": "$", "¢": "cents"},
    **{"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"},
}
_INSIDE_A_TOKEN = str.maketrans({"(": "-lrb-", ")": "-rrb-", " ": "\xa0", "\xad": None})

_ABBREVIATIONS = """
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thurs fri
    ala ariz calif colo conn ct dak fla ga ind kan kans ky md mich minn mo mont neb nev okla penn tenn va vt wis wisc
    wyo inc co cos corp pty ltd plc rt bancorp bhd assn univ intl sys tel est ext sq jr sr bros ed.d ph.d blvd rd esq
    etc al seq bldg mr mrs ms dr drs prof profs sen sens rep reps atty attys lt col gen messrs gov govs adm rev maj sgt
    cpl pvt capt st ste ave pres lieut hon brig cmdr comdr pfc spc supt supts det mt ft adj adv asst assoc ens insp
    mlle mme msgr sfc invt elec natl mfg mtg dept vs alex wm jos cie cf treas ph
"""
_STATES_THAT_ARE_WORDS = "Az|Ark|Del|Ill|La|Mass|Miss|Ore|Pa|Tex|Wash"
_SENTENCE_STARTS = """
    A About According Additionally After An As At But Earlier He Her Here However If In It Last Many More Mr. Ms. Now
    Once One Other Our She Since So Some Such That The Their Then There These They This We What When While Yet You
"""

# Spaces part a text into pieces that can be read alone, and cached. These few do not: "1 1/2", "no. 5", "plan B. The".
_PIECE = re.compile(r"\S+(?:(?<=[\d).])[ \xa0]\d\S*|(?<=\b[A-Za-z]\.)\s+\S+)*")


def tokenize(sentence: str) -> list[str]:
    """Split a sentence into tokens as the COCO caption tools do.

    Args:
        sentence: Any text.

    Returns:
        Its Penn Treebank tokens, in lower case and without punctuation.

    Example:
        >>> from rgl.metrics import tokenize
        >>> tokenize("The man's dog can't swim, Mr. Lee says.")
        ['the', 'man', "'s", 'dog', 'ca', "n't", 'swim', 'mr.', 'lee', 'says']
    """
    return [token for piece in _PIECE.findall(sentence) for token in _read(piece)]


@lru_cache(maxsize=1 << 16)
def _read(piece: str) -> tuple[str, ...]:
    if piece.isascii() and piece.isalpha() and not _rules()[0].match(piece):
        return (piece.lower(),)
    return tuple(token for token in map(_spell, _scan(piece + " ")) if token not in _DROPPED)


def _scan(text: str) -> Iterator[str]:
    place = 0
    while place < len(text):
        matches = (match for rule in _rules() if (match := rule.match(text, place)))
        if longest := max(matches, key=re.Match.end, default=None):
            token = longest[1 if longest.re.groups else 0]
            yield token
            place += len(token)
            continue
        # Any other sign is a token of its own. Java drops what needs two UTF-16 units, as emoji do.
        if text[place] <= "\uffff" and unicodedata.category(text[place])[0] not in "CZ":
            yield text[place]
        place += 1


def _spell(token: str) -> str:
    token = token.lower()
    if token in _SPELLINGS:
        return _SPELLINGS[token]
    if re.fullmatch(r"\.{3,}|-{2,4}", token):
        return ""
    if re.fullmatch(r"[’\x92](?:[smd]|re|ve|ll)|n[’‘\x92]t", token):
        return re.sub(r"[’‘\x92]", "'", token)
    return token.translate(_INSIDE_A_TOKEN).replace("&amp;", "&")


def _any_of(words: str) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(words.split(), key=len, reverse=True))) + ")"


@cache
def _rules() -> list[re.Pattern[str]]:
    marks = r"\xad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0b82-\u0bcd\u0e31-\u0e4e"
    plain = r"[^\W_²³¹¼-¾\u2070-\u209f\u2150-\u218f\U00010000-\U0010ffff]"
    letter, alnum = rf"(?:(?!\d){plain}|[{marks}])", rf"(?:{plain}|[{marks}])"
    apostrophe, tick = r"['’\x92]", r"['’\x92`‘]"
    word = rf"{letter}{alnum}*+(?:[.!?]{letter}{alnum}*+)*"
    clitic = rf"{apostrophe}(?i:[smd]|re|ve|ll)"
    negation = rf"[nN]{tick}[tT]"
    part = rf"(?:[dDoOlL]{tick}{plain})?{plain}+"
    compound = rf"{part}(?:[-_\u2010\u2011]{part})*"
    initials = r"[A-Za-z](?:\.[A-Za-z])+"
    hyphenated = rf"[A-Za-z0-9][A-Za-z0-9.,]{{0,99}}+(?:-(?:{initials}\.|[A-Za-z0-9]+))+"
    slashed = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    capitals = r"[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+"
    path = r"""[^\s"<>|()]+[^\s"<>|.!?(){},-]"""
    rules = [
        r"(?i)(can(?=not)|gon(?=na)|wan(?=na)|got(?=ta)|lem(?=me)|gim(?=me))(?:not|na|ta|me)",
        r"(?i)('t)(?:is|was)",
        r"(?i)c\+\+|[cf]#|&(?:amp|lt|gt|quot|apos|nbsp|#\d+);|</?[a-z][\w:.-]*/?>|-[lr][rsc]b-",
        rf"({word}){clitic}",
        rf"([A-Za-z]*[A-MO-Za-mo-z]){negation}",
        word,
        # Words that keep their apostrophe.
        rf"(?i){apostrophe}(?:n{apostrophe}|n(?=\s)|em|till?|cause|[2-9]0s|\d\d(?=\s))",
        rf"(?i)(?:[ldj]|dunkin|somethin|ol){apostrophe}|nor'easter|c'mon|e'er|s'mores|ev'ry|li'l|nat'l|cont'd\.?",
        rf"[A-HJ-XZn]{tick}{letter}{{2,}}|{letter}+[aeiouyAEIOUY]{tick}[aeiouA-Z]{letter}*",
        rf"([yY]{apostrophe}){letter}",
        # Addresses.
        rf"(?i)https?://{path}",
        rf"""(?i:www)\.(?:[^\s"<>|.!?(){{}},]+\.)+[a-zA-Z]{{2,4}}(?:/{path})?""",
        rf"""(?:[^\s"`'<>|.!?(){{}}$\x2c-\x5f]{{1,63}}\.){{1,9}}(?i:com|net|org|edu)(?:/{path})?""",
        r"""[a-zA-Z0-9][^\s"<>|()]{0,63}@(?:[^\s"<>|().]+\.)*[^\s"<>|().]+""",
        rf"@[a-zA-Z_][a-zA-Z_0-9]*|#{word}",
        rf"({clitic})[^A-Za-z]",
        rf"({negation})[^A-Za-z]",
        # Numbers: dates, plain ones, fractions, dollars and telephone numbers.
        r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}",
        r"[-+]?(?:\d*+(?:[.:,]\d+)+|\d+)",
        r"(?:\d{1,4}[- \xa0])?\d{1,4}/\d{1,4}",
        r"[A-Z]*\$",
        r"(?:\(\d{2,3}\)[ \xa0]?|\+{0,2}(?:\d{2,4}[- \xa0])?\d{2,4}[- \xa0])\d{3,4}[- \xa0]?\d{3,5}",
        # Full stops that belong to their word.
        rf"([A-Za-z])\.\s+(?:{_any_of(_SENTENCE_STARTS)}\s|{_any_of(_SENTENCE_STARTS.upper())}\s|$)",
        rf"(?i:{_any_of(_ABBREVIATIONS)})\.|(?=[A-Z])(?i:{_STATES_THAT_ARE_WORDS})\.",
        rf"(?:{initials}|[A-Za-z])\.",
        r"(?i)((?:ca|figs?|prop|nos?|art|pp|op)\.)\s?\d",
        *(rf"({stem}\.)[,;:]" for stem in (word, compound, hyphenated, capitals)),
        r"(?i)(?:pro|anti)-",
        compound,
        hyphenated,
        capitals,
        rf"{slashed}(?:/{slashed}){{1,2}}",
        # Smileys, and signs that run together.
        r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])[^A-Za-z0-9]",
        r"[-^x=~<>']_[-^x=~<>']",
        r"\.{3,}|-+|[?!]+|\*+|_+|#+|@+|<<|>>|''|``",
    ]
    return [re.compile(rule) for rule in rules]
