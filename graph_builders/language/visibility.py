"""Which nouns, attributes and predicates name something that a picture can show."""

import re

from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma, noun_lemma
from graph_builders.language.lexicon import word_set
from graph_builders.language.noun_classes import is_a

# How a thing looks. What is said of one of these is said of the thing: "its sleek form", "the color of the car".
ASPECTS = word_set(
    "appearance architecture color coloring colour design exterior figure finish form hue look palette shade shape "
    "silhouette size structure style texture tint tone"
)
PARTS_OF_THE_PICTURE = word_set(
    "angle backdrop background back bottom canvas center centre centerpiece composition corner direction distance edge "
    "focus foreground front half heart interior left middle midst outside inside part point rear region rest right "
    "side spot subject view viewer vista observer"
)
# WordNet knows a physical sense of these, or does not know them, but descriptions use them for ideas.
_IDEAS = word_set(
    "act action activity adventure cityscape display scale spectacle addition afternoon afterthought age air ambiance "
    "ambience area array art atmosphere authority balance beacon beauty blend bond boundary break breeze bustle calm "
    "care chaos charm community component connection contrast control count creation curiosity dance day daylight "
    "depiction depth detail dominance effect element energy engineering environment essence essential evening event "
    "expanse expression feast feature flair flight flow flurry force game gateway glow gravity growth guardian haven "
    "impact inclusion infrastructure interaction layer life light lighting link location love mid-action mid-air "
    "mid-flight mid-motion midair mix moment morning mosaic motif motion name nature network night note object place "
    "pop position power presence prominence protagonist protection reminder representation resistance result ride "
    "safety scenery semblance sense sentinel set setting setup show sight sound space spirit splash sport story "
    "stretch surroundings symbol symmetry tableau tapestry testament theme thing time touch transportation turn type "
    "vitality volume warmth way weather witness wonderland work world"
)
_NO_THINGS = word_set("it we you this that these those one other some both all each something anything everything")
INVISIBLE = (ASPECTS - {"figure", "structure"}) | PARTS_OF_THE_PICTURE | _IDEAS | _NO_THINGS | lexicon.PICTURES

_OPINIONS = word_set(
    "active actual additional aesthetic alive apparent appealing architectural artistic balanced beautiful "
    "breathtaking captivating central certain characteristic charming clear-cut cohesive comfortable complex "
    "comprehensive contrasting countable cozy delightful detailed discernible distinct distinctive dominant dramatic "
    "dynamic endless engaging entire essential everyday evident exact exciting familiar fascinating few focal "
    "frozen-in general gentle given harmonious homely human iconic idyllic important impressive inanimate interesting "
    "intriguing inviting likely lively lovely magical main mere natural nearby neutral noticeable overall own "
    "particular peaceful perfect picturesque playful pleasant pleasing possible precise present primary prominent "
    "quiet ready relative remarkable respective rich rural scenic serene significant silent similar single soft "
    "soothing specific stark stunning subtle surrounding timeless tranquil typical unclear undisturbed unique unknown "
    "unseen unusual urban visible visual vivid warm welcoming whole wonderful"
)
# With a thing for their subject, these comment on the picture: "the vase adds a touch of color".
_COMMENTS = word_set(
    "accentuate act add allow appear appreciate base bathe become bring capture captivate characterize coexist command "
    "complement complete compose contrast contribute convey count create define demonstrate depict describe determine "
    "dominate draw embody emphasize encapsulate enhance ensure evoke exude give harmonize highlight hint identify "
    "illustrate imagine imply indicate interrupt invite juxtapose lend make match mean offer paint portray present "
    "promise provide radiate reinforce relate remind represent resemble seem serve signify speak suggest symbolize "
    "tell underscore unfold"
)
_FIGURATIVE = word_set("add draw embody evoke exude invite lend represent resemble symbolize tell")
_CODE = re.compile(r"[\d_]")


def is_visible(noun: str) -> bool:
    """Whether a noun, by its label or as written, names something that could be given a box.

    "Dog", "water" and "he" do. "Image", "scene", "moment", "background" and "it" do not.
    """
    *front, head = noun.lower().split() or [""]
    head = noun_lemma(head) if head not in INVISIBLE else head
    if head in lexicon.PEOPLE:
        return head not in _NO_THINGS
    if front and head in ("light", "frame", "corner", "show", "set", "area", "canvas"):  # "traffic light"
        return True
    if front and makes_visible(front[-1], head):
        return True
    named = head not in INVISIBLE and head not in lexicon.DURATIONS and head not in lexicon.COLOURS - {"orange"}
    return named and len(head) > 1 and not is_a(head, "abstract") and not _CODE.search(head)


def makes_visible(modifier: str, head: str) -> bool:
    """Whether two words name a thing, though the second alone does not: "cash register", "fruit display"."""
    head = noun_lemma(head)
    if is_a(f"{modifier}_{head}", "compound"):
        return True
    if is_visible(head):
        return False
    if known_lemma(closed := modifier + head, "noun") == closed:  # "door frame" is also written "doorframe"
        return is_visible(closed) and _is_plain_thing(modifier)
    if not is_a(head, "artifact") or head in ASPECTS | PARTS_OF_THE_PICTURE | lexicon.PICTURES:
        return False
    return _is_plain_thing(modifier)


def _is_plain_thing(word: str) -> bool:
    is_noun = not known_lemma(word, "adj") and known_lemma(word, "noun") == word
    return is_noun and is_visible(word) and not lexicon.is_animate(word)


def is_visible_attribute(attribute: str) -> bool:
    """False of an opinion, such as "serene", and of a comment, such as "main"."""
    return attribute.removeprefix("not ") not in _OPINIONS


def is_figurative(predicate: str) -> bool:
    """Whether the object of a predicate is a figure of speech: "serves as a stage", "draws the eye"."""
    return predicate in _FIGURATIVE or predicate.split()[1:] in (["as"], ["like"])


def is_comment(predicate: str) -> bool:
    """Whether a predicate with a thing for its subject says nothing of the scene: "adds", "contrasts with"."""
    verb, *rest = predicate.removeprefix("not ").split()
    if verb in ("make", "compose") and rest in (["of"], ["from"]):
        return False
    return verb in _COMMENTS or verb in ("despite", "unlike", "like", "as", "about", "for") or rest == ["as"]
