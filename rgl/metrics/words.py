"""English inflection by rule, with no model to load: enough to tell whether two words are forms of one."""

import re
from functools import lru_cache


def _pairs(text: str) -> dict[str, str]:
    return {form: entry.split(":")[0] for entry in text.split() for form in entry.split(":")[1].split(",")}


_PLURALS = _pairs("""
    child:children foot:feet tooth:teeth goose:geese mouse:mice ox:oxen knife:knives wife:wives life:lives leaf:leaves
    loaf:loaves calf:calves half:halves shelf:shelves wolf:wolves scarf:scarves hoof:hooves thief:thieves elf:elves
    bus:buses gas:gases lens:lenses canvas:canvases cactus:cacti,cactuses octopus:octopuses circus:circuses
    potato:potatoes tomato:tomatoes hero:heroes mango:mangoes volcano:volcanoes mosquito:mosquitoes go:goes do:does
    cookie:cookies movie:movies goalie:goalies hoodie:hoodies brownie:brownies beanie:beanies selfie:selfies
    veggie:veggies smoothie:smoothies collie:collies zombie:zombies necktie:neckties bowtie:bowties wheelie:wheelies
    mustache:mustaches moustache:moustaches medium:media menu:menus tutu:tutus
""")
_NOT_PLURAL = frozenset(["news", "series", "species", "gas", "lens", "canvas", "tennis", "this", "his", "abdomen"])

# Pronouns are object classes in ActivityNet-Entities, and many object words are verbs too.
_IRREGULAR = _pairs("""
    he:him,his she:her they:them,their we:us,our i:me it:its you:your be:am,is,are,was,were,been,being have:has,had
    bend:bent bite:bit,bitten blow:blew,blown break:broke,broken build:built catch:caught dig:dug dive:dove do:did,done
    draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed fight:fought
    fly:flew,flown get:got give:gave,given go:went,gone,going hang:hung hide:hid,hidden hold:held kneel:knelt lead:led
    leave:left lie:lay,lying light:lit make:made ride:rode,ridden ring:rang run:ran see:saw,seen shake:shook,shaken
    shoot:shot show:shown sing:sang,sung sink:sank,sunk sit:sat slide:slid speak:spoke,spoken spin:spun stand:stood
    stick:stuck strike:struck sweep:swept swim:swam swing:swung take:took,taken throw:threw,thrown tie:tied,tying
    wear:wore,worn win:won write:wrote,written
""")
_NOT_INFLECTED = frozenset(["ceiling", "clothing", "evening", "morning", "earring", "wedding", "icing", "pudding"])


def singular(word: str) -> str:
    """The singular of a noun in lower case."""
    if word in _PLURALS:
        return _PLURALS[word]
    if word in _NOT_PLURAL or len(word) < 3:
        return word
    if word.endswith("men"):
        return word[:-3] + "man"
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes", "zzes")) and word != "axes":
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) else word


@lru_cache(maxsize=1 << 16)
def stem(token: str) -> str:
    """What the inflected forms of a word share. It stands in for the lemma, but need not be a word.

    The official script lemmatises each token alone and keeps the first piece, so "t-shirt" counts as "t".
    """
    word = re.split(r"(?<=\w)[-'’\s]", token.strip().lower())[0]
    word = _IRREGULAR.get(word) or singular(word)
    ending = re.fullmatch(r"(.*[aeiouy].*?)(ing|(?<!e)ed)", word)
    if ending and word not in _NOT_INFLECTED:
        word = ending[1]
        if re.search(r"([^aeioulsfz])\1$", word):
            word = word[:-1]
        elif _is_short(word):
            word += "e"
        elif ending[2] == "ed" and word.endswith("i") and word != "ski":
            word = word[:-1] + "y"
    # "dancing" cannot show the "e" of "dance", so neither keeps it; "cape" must keep it, to differ from "cap".
    return word[:-1] if word.endswith("e") and len(word) > 3 and not _is_short(word[:-1]) else word


def _is_short(word: str) -> bool:
    """Whether a word of one syllable would double its last letter before an ending."""
    return bool(re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", word))
