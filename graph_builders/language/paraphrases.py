"""The ornate wording of long descriptions becomes plain: "clad in" is "wear", and "a sea of flowers" is flowers."""

from collections.abc import Iterator

from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma
from graph_builders.language.lexicon import word_set
from graph_builders.language.phrases import Attribute, Link, Phrase, at
from graph_builders.language.visibility import ASPECTS, is_visible, is_visible_attribute, makes_visible
from graph_builders.language.words import Kind

_HAS = word_set("feature boast house contain include possess display showcase exhibit bear sport")
_HAS_PARTS = word_set(
    "adorn equip top crown complete fill lade load brim teem mark decorate embellish emblazon furnish"
)
_WEARS = word_set("don sport clad clothe dress drape cloak attire deck adorn outfit bundle wrap")
_STREWN = word_set("dot speckle pepper sprinkle stud strew")
_PLACED = word_set("position situate locate place nestle set capture find arrange")
_MASSES = word_set(
    "line sea blanket carpet canopy mass field bed wall cloud shroud veil mound string fleet stream formation herd"
)
_SYNONYMS = {"amidst": "among", "amid": "among", "within": "in"} | dict.fromkeys(
    ("wield", "grip", "grasp", "clutch"), "hold"
)
_TRACES = word_set("sign trace evidence hint")  # "no sign of a dog"
_SIDES = ("left", "right", "front", "hind", "rear")


def see_through_figures(phrases: list[Phrase]) -> list[Phrase]:
    """Drop the first noun of "a blend of flowers", "a line of trees" and "shades of blue"."""
    kept: list[Phrase] = []
    for phrase in phrases:
        figure, link = at(kept, len(kept) - 2), at(kept, len(kept) - 1)
        if phrase.kind == figure.kind == Kind.NOUN and link.label == "of" and _is_figure(figure, phrase):
            phrase.attributes += [said for said in figure.attributes if figure.noun in ASPECTS or is_colour(said.label)]
            phrase.contrasted |= figure.contrasted
            if figure.determiner in ("no", "neither"):
                phrase.determiner = figure.determiner
            if not phrase.owner:
                phrase.owner, phrase.genitive = figure.owner, figure.genitive
            phrase.absent |= figure.noun in ("absence", "lack")
            del kept[-2:]
        if phrase.kind == Kind.NOUN and len(phrase.words) == 2 and phrase.words[0].text in _SIDES:  # "left hand"
            phrase.first, side = phrase.opening, phrase.words.pop(0)
            phrase.label = phrase.noun
            phrase.attributes.append(Attribute(side.text, side))
        kept.append(phrase)
    return kept


def _is_figure(figure: Phrase, noun: Phrase) -> bool:
    if figure.noun in _MASSES and not noun.determiner and not noun.owner:
        return figure.noun not in ("field", "bed", "wall") or figure.determiner != "the"
    return not names_thing(figure) or (figure.determiner == "no" and figure.noun in _TRACES)


def is_colour(label: str) -> bool:
    return label.rpartition(" ")[2] in lexicon.COLOURS


def names_thing(noun: Phrase) -> bool:
    """Whether a noun is visible as it is used here: "a framed picture" is, and "its structure" is not."""
    if noun.alone or (len(noun.words) > 1 and makes_visible(noun.words[-2].text, noun.head.text)):
        return True
    if noun.noun in ASPECTS and (noun.owner or noun.noun not in ("figure", "structure")):
        return False
    if noun.owner and noun.owner.label in ("we", "you", "viewer"):  # "draws our eyes"
        return False
    if noun.head.kind == Kind.NUMBER or (known_lemma(noun.noun, "adj") and not known_lemma(noun.noun, "noun")):
        return False
    if noun.label == "camera":  # "looks at the camera"
        return noun.determiner != "the"
    if noun.noun in ("object", "area"):  # "carries a yellow object", "in a grassy area"
        described = any(is_visible_attribute(said.label) for said in noun.attributes)
        return is_visible(noun.label) or (noun.determiner in ("a", "an") and (described or noun.noun == "object"))
    if noun.noun == "orange":
        return noun.plural or noun.determiner in ("an", "the")
    if noun.noun in ("picture", "photo", "photograph", "portrait"):
        return noun.plural or any(said.label == "framed" for said in noun.attributes)
    if noun.noun in ("light", "back", "side"):
        return noun.plural or is_visible(noun.label) or (noun.noun == "back" and noun.owner is not None)
    return is_visible(noun.label)


def plain_links(link: Link) -> Iterator[Link]:
    """The link in plain words. One that only gives a colour becomes attributes of its subjects."""
    for target in link.objects:
        if not _describes(link, target):
            yield from (_plain(link, subject, target) for subject in link.subjects)
            continue
        said = target.attributes
        if is_colour(target.label):
            shade = next((a.label for a in said[-1:] if a.label in ("light", "dark", "deep", "pale")), "")
            said = [*said[: len(said) - bool(shade)], Attribute(f"{shade} {target.label}".strip(), target.head)]
        for subject in link.subjects:
            dressed = subject.person and is_colour(target.label) and link.predicate != "be"  # "a man in red"
            prefix = "not " * link.predicate.startswith("not ") + "in " * dressed
            subject.attributes += [Attribute(prefix + label, word) for label, word in (said[-1:] if dressed else said)]


def _describes(link: Link, target: Phrase) -> bool:
    """True of "is a deep blue", "painted in red", "with its bright colors" and "has a round shape"."""
    if names_thing(target) or not (is_colour(target.label) or target.noun in ASPECTS):
        return False
    verb, _, last = link.predicate.removeprefix("not ").partition(" ")
    return verb in _HAS | {"be", "have", "with", "in", "of", "paint", "wear"} or last in ("in", "with", "of")


def _plain(link: Link, subject: Phrase, target: Phrase) -> Link:
    verb, _, rest = link.predicate.partition(" ")
    predicate, flipped = link.predicate, False
    worn = subject.person and target.noun in lexicon.CLOTHES
    if subject.person and verb in _WEARS and (rest == "in" or worn):
        predicate = "wear"
    elif predicate == "with":
        predicate = "wear" if worn else "with" if target.animate and subject.animate else "have"
    elif (predicate in _HAS and not subject.person) or (verb in _HAS_PARTS and rest == "with"):
        predicate = "have"
    elif verb in _STREWN and rest in ("with", ""):
        predicate, flipped = "in", rest == "with"
    elif rest and (verb in _PLACED or target.noun == "background"):
        predicate = rest
    predicate = " ".join(_SYNONYMS.get(word, word) for word in predicate.split())
    return (
        Link([target], predicate, [subject], link.word) if flipped else Link([subject], predicate, [target], link.word)
    )
