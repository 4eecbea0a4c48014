"""Which of the captions' words a frame graph may use.

Classes of words rule out what no frame can show. Of the rest, a name or an attribute is kept if people agree on it:
where one caption of a picture has "red" or "bench", another often has it too, which is not so of "nice" or "item".
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from graph_builders.frames.generator.knowledge import GENRES
from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma, verb_lemma
from graph_builders.language.lexicon import word_set
from graph_builders.language.noun_classes import is_a
from graph_builders.language.visibility import is_comment, is_visible, is_visible_attribute
from graph_builders.scene_graph import SceneGraph

# A picture does not tell where people are from, and a graph neither judges them nor names their nudity.
_ORIGINS = word_set(
    "african american arab asian british caucasian chinese english european foreign french german hispanic indian "
    "italian japanese korean mexican oriental russian spanish"
)
_JUDGEMENTS = word_set("attractive cute famous fat handsome pretty sexy skinny ugly")
_NUDITY = word_set("anus breast butt buttock genital naked nipple nude penis shirtless topless vagina")
_SPEECH_VERBS = word_set("ask call comment commentate describe discuss explain hear introduce narrate review say tell")
_LIGHT_VERBS = word_set("be come do get give go have make put take")
_TIMES_AND_TOPICS = word_set("about after as before during for from like of than to until")
_NO_THINGS = (
    lexicon.PLACES | lexicon.QUANTITIES | lexicon.PORTIONS | {*lexicon.NUMBERS, *lexicon.PRONOUNS}
) - lexicon.PEOPLE.intersection(lexicon.PLURALS)
_NO_LOOKS = _ORIGINS | _JUDGEMENTS | _NUDITY | _NO_THINGS | lexicon.CONTRASTS | lexicon.PREPOSITIONS
_NO_ACTIONS = _SPEECH_VERBS | _LIGHT_VERBS | lexicon.PHASES | lexicon.SHOWS | lexicon.REPORTS | lexicon.WEARS
_DETERMINERS = lexicon.DETERMINERS | lexicon.POSSESSIVES
_MOST_NAMES, _MOST_ATTRIBUTES, _MOST_PREDICATES = 1500, 140, 220
_WIDELY_USED = 40  # In so many pictures, a noun that the dictionary lacks is no one's name or slip.
_LEAST_AGREEMENT, _COMMON_SHARE, _VERBAL_SHARE = 0.08, 0.1, 0.2


class WordChoice(NamedTuple):
    """The chosen words, each list with the commonest first, and each verb's form in -ing."""

    names: tuple[str, ...]
    attributes: tuple[str, ...]
    predicates: tuple[str, ...]
    participles: dict[str, str]


def choose_words(pictures: Sequence[Sequence[SceneGraph]]) -> WordChoice:
    """The words that the most pictures' captions use, of those that a frame can show."""
    # A word goes by the length of its tuple and its text: (1, "dog"), (2, "red"), (3, "sit on").
    used, comparable, agreed = (Counter[tuple[int, str]]() for _ in range(3))
    for captions in pictures:
        said = Counter(word for g in captions for word in {(len(t), t[min(len(t) - 1, 1)]) for t in g.tuples()})
        used.update(said.keys())
        comparable.update(said.keys() if len(captions) > 1 else ())
        agreed.update(word for word, times in said.items() if times > 1)
    ranked = sorted(used, key=lambda word: (-used[word], word))
    shared = [word for word in ranked if agreed[word] > max(1, _LEAST_AGREEMENT * comparable[word])]
    graphs = [graph for captions in pictures for graph in captions]
    proper, participles = _proper_nouns(graphs), _participles(graphs)
    proper |= {word for size, word in shared if size == 1 and used[size, word] < _WIDELY_USED and _is_unlisted(word)}

    def first(words: list[tuple[int, str]], size: int, allowed: Callable[[str], bool], most: int) -> tuple[str, ...]:
        return tuple(word for length, word in words if length == size and allowed(word))[:most]

    return WordChoice(
        first(shared, 1, lambda noun: _is_name(noun) and noun not in proper, _MOST_NAMES),
        first(shared, 2, lambda word: _is_action(word) if word in participles else _is_look(word), _MOST_ATTRIBUTES),
        first(ranked, 3, _is_predicate, _MOST_PREDICATES),
        participles,
    )


def _proper_nouns(graphs: Iterable[SceneGraph]) -> set[str]:
    """The nouns that hardly ever have a determiner, a modifier or a plural."""
    used, common = Counter[str](), Counter[str]()
    for graph in graphs:
        tokens = graph.text.lower().split()
        for item in graph.objects:
            start = item.span[0] if item.span else 0
            determined = not _DETERMINERS.isdisjoint(tokens[max(start - 2, 0) : start])
            used[item.label] += 1
            common[item.label] += determined or bool(item.attributes) or item.text.lower() != item.label
    return {noun for noun in used if common[noun] < _COMMON_SHARE * used[noun]}


def _participles(graphs: Iterable[SceneGraph]) -> dict[str, str]:
    """The attributes and first words of predicates that are used as verbs, each with its form in -ing."""
    forms, said = Counter[str](), Counter[str]()
    for graph in graphs:
        forms.update(word for token in graph.text.lower().split() if (word := token.strip(".,;!?")).endswith("ing"))
        said.update(relation.predicate.split()[0] for relation in graph.relations)
        said.update(word for item in graph.objects for word in item.attributes)
    verbs = {verb: form for form, _ in reversed(forms.most_common()) if (verb := verb_lemma(form)) != form}
    return {verb: form for verb, form in verbs.items() if forms[form] >= _VERBAL_SHARE * said[verb]}


def _is_unlisted(noun: str) -> bool:
    head = noun.split()[-1]
    return is_a(head, "proper") or not known_lemma(head, "noun")


def _is_name(noun: str) -> bool:
    *front, head = noun.split()
    if not all(len(word) > 1 and word.replace("-", "").isalpha() for word in noun.split()):
        return False
    if head in _NO_THINGS | _ORIGINS | _NUDITY or (lexicon.is_person(noun) and not _ORIGINS.isdisjoint(front)):
        return False
    return head in GENRES or is_visible(noun)


def _is_look(word: str) -> bool:
    if not word.isalpha() or word in _NO_LOOKS:
        return False
    return word in lexicon.COLOURS or (known_lemma(word, "adj") == word and is_visible_attribute(word))


def _is_action(verb: str) -> bool:
    if verb in _NO_ACTIONS or verb in lexicon.PREPOSITIONS or is_comment(verb):
        return False
    return known_lemma(verb, "verb") == verb


def _is_predicate(predicate: str) -> bool:
    first, *rest = predicate.split()
    if predicate.split()[-1] in _TIMES_AND_TOPICS and lexicon.PLACES.isdisjoint(rest) and predicate != "next to":
        return predicate.endswith("next to") and _is_action(first)
    return first in lexicon.PREPOSITIONS or predicate in ("next to", "have") or _is_action(first)
