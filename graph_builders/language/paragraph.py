"""A text of several sentences becomes one scene graph, of what a picture of it would show."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from graph_builders.language import lexicon
from graph_builders.language.coreference import Discourse, Entity, is_pronoun
from graph_builders.language.lexicon import word_set
from graph_builders.language.paraphrases import names_thing, plain_links, see_through_figures
from graph_builders.language.phrases import Attribute, Link, Phrase, at
from graph_builders.language.sentence import Reading, read_sentence, scene_object
from graph_builders.language.substitutes import name_substitutes
from graph_builders.language.visibility import is_comment, is_figurative, is_visible_attribute
from graph_builders.language.words import Kind, Word, word_at
from graph_builders.nodes import Relation
from graph_builders.scene_graph import SceneGraph

# The rest of a sentence after one of these is a guess or a comment.
_GUESSES = word_set(
    "perhaps possibly presumably probably likely maybe might whether suggest suggests suggesting indicate indicates "
    "indicating hint hints hinting imply implies implying symbolizing symbolizes evoking evokes reminiscent imagine "
    "inviting invites"
)
# That a tower "stands" or a field "stretches out" says nothing of how it looks.
_IDLE_VERBS = lexicon.POSTURES - {"float", "hang"} | word_set("come extend remain tower wait")
_QUOTES = {"'": "'", '"': '"', "“": "”", "‘": "'"}


class ParagraphSentence(NamedTuple):
    """A sentence as it was read, with the indices of its guessed and its quoted words, and the attributes in those."""

    words: list[Word]
    reading: Reading
    guessed: set[int]
    quoted: set[int]
    set_aside: list[tuple[Phrase, Attribute]]


class ParagraphReading(NamedTuple):
    """A text's graph, its sentences, and the places in the graph of what each noun and pronoun refers to."""

    graph: SceneGraph
    sentences: list[ParagraphSentence]
    places: dict[Phrase, list[int]]


def read_paragraph(sentences: Iterable[list[Word]], text: str) -> ParagraphReading:
    """Make the graph of a text, from the words of each of its sentences."""
    discourse = Discourse()
    links: list[Link] = []
    unclaimed: set[Phrase] = set()
    nouns: list[Phrase] = []
    read: list[ParagraphSentence] = []
    for words in sentences:
        reading = read_sentence(words, more_rules=[see_through_figures, partial(name_substitutes, nouns)])
        phrases, nouns, stated, _ = reading
        guessed, quoted = set(guessed_words(words)), set(_quoted(words))
        idle = guessed | quoted
        _mark_roles(phrases)
        plain = [part for link in stated if link.word.index not in idle for part in plain_links(link)]
        set_aside = [(noun, said) for noun in nouns for said in noun.attributes if said.word.index in idle]
        read.append(ParagraphSentence(words, reading, guessed, quoted, set_aside))
        for noun in nouns:
            noun.attributes = [said for said in noun.attributes if said.word.index not in idle]
        unclaimed |= {noun for noun in nouns if noun.head.index in idle}
        unclaimed |= {link.objects[0] for link in plain if _denies_object(link)}
        equals = {link.objects[0]: link.subjects[0] for link in plain if _identifies(link)} | _appositions(phrases)
        for noun, subject in equals.items():
            if not is_pronoun(subject) and noun.noun != subject.noun:
                noun.attributes.append(Attribute(noun.label, noun.head))
        discourse.read(nouns, equals)
        links += [link for link in plain if link.predicate != "be"]
    triplets = list(_triplets(links, discourse))
    placed = {target for _, link, target in triplets if link.predicate == "in"}
    seen = [entity for entity in discourse.entities if _is_seen(entity, unclaimed) or _is_background(entity, placed)]
    places = {entity: place for place, entity in enumerate(seen)}
    relations = (
        Relation(places[subject], link.predicate, places[target], position=link.word.position)
        for subject, link, target in triplets
        if subject in places and target in places
    )
    objects = (scene_object(entity.name, _attributes(entity), entity.mentions) for entity in seen)
    graph = SceneGraph(tuple(objects), tuple(dict.fromkeys(relations)), text)
    meant = {noun: [places[one] for one in found if one in places] for noun, found in discourse.meaning.items()}
    return ParagraphReading(graph, read, meant)


def guessed_words(words: list[Word], hedges: frozenset[str] = _GUESSES) -> Iterator[int]:
    """The indices of the words from a guess to the end of its clause: "possibly a park or a museum"."""
    guessing = False
    for word in words:
        guessing |= word.text in hedges and word.kind not in (Kind.NOUN, Kind.MODIFIER)
        guessing |= word.text == "as" and word_at(words, word.index + 1).text in ("if", "though")
        guessing &= word.kind != Kind.STOP and word.text not in (",", "while")
        if guessing:
            yield word.index


def _quoted(words: list[Word]) -> Iterator[int]:
    """The indices of the words in quotation marks: a sign that reads "fresh fish" shows no fish."""
    opening = None
    for word in words[1:]:
        starts_token = word.position != words[word.index - 1].position
        if opening and word.text == _QUOTES[opening.text]:
            yield from range(opening.index, word.index)
            opening = None
        elif word.text in _QUOTES and starts_token and word_at(words, word.index + 1).position == word.position:
            opening = word


def _mark_roles(phrases: list[Phrase]) -> None:
    """Note what coreference goes by: which nouns are subjects, and which are "on the left" or "on the right"."""
    for index, phrase in enumerate(phrases):
        for subject in phrase.subjects if phrase.kind in (Kind.VERB, Kind.BE) and phrase.finite else []:
            subject.acts = True
        if phrase.is_word(Kind.NOUN, "left", "right") and at(phrases, index - 2).kind == Kind.NOUN:
            phrases[index - 2].side = phrase.label


def _identifies(link: Link) -> bool:
    """True of "the man is a chef", and not of "the man is the center of attention"."""
    subject, target = link.subjects[0], link.objects[0]
    alone = len(target.group) == 1 and subject.head.index < target.head.index
    return link.predicate == "be" and alone and names_thing(target) and (names_thing(subject) or is_pronoun(subject))


def _appositions(phrases: list[Phrase]) -> dict[Phrase, Phrase]:
    """From the robin to the bird, in "the bird, a robin, sings"."""
    found = {}
    for index, noun in enumerate(phrases):
        first, after, verb = at(phrases, index - 2), at(phrases, index + 1), at(phrases, index + 2)
        if noun.outer and first.acts and after.kind == Kind.COMMA and verb.finite and names_thing(noun):
            found[noun] = first
    return found


def _denies_object(link: Link) -> bool:
    """Whether a link's object is not said to be there: "is not wearing a hat", "the mat serves as a stage"."""
    (subject,), (target,) = link.subjects, link.objects
    if link.predicate.startswith("not "):
        return target.determiner in ("", "a", "an", "any") and not target.owner
    return is_figurative(link.predicate) and not subject.animate


def _triplets(links: list[Link], discourse: Discourse) -> Iterator[tuple[Entity, Link, Entity]]:
    for link in links:
        (subject,), (target,) = link.subjects, link.objects
        for first in discourse.meaning.get(subject, []):
            if first.name.noun == "background" or (is_comment(link.predicate) and not first.name.animate):
                continue
            for second in discourse.meaning.get(target, []):
                if (first is not second or subject is target) and (names_thing(second.name) or link.predicate == "in"):
                    yield first, link, second


def _is_seen(entity: Entity, unclaimed: set[Phrase]) -> bool:
    name = entity.name
    return names_thing(name) and any(noun not in unclaimed for noun in entity.mentions)


def _is_background(entity: Entity, placed: set[Entity]) -> bool:
    """The background is no thing, but it stays as the place of those that are in it."""
    return entity.name.noun == "background" and entity in placed


def _attributes(entity: Entity) -> Iterator[Attribute]:
    animate = entity.name.animate
    for noun in entity.mentions:
        for said in noun.attributes:
            verb = said.label.split()[0] if said.word.kind == Kind.VERB else ""
            idle = not animate and bool(verb) and (verb in _IDLE_VERBS or is_comment(verb))
            if is_visible_attribute(said.label) and not idle:
                yield said
