"""All that a text claims: what its graph holds, and its denials, counts, positions, guesses, names and quotations."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from graph_builders.language import lexicon
from graph_builders.language.claims import Claim, Statement, Unjudged, find_claims
from graph_builders.language.coreference import is_pronoun
from graph_builders.language.counts import find_count
from graph_builders.language.paragraph import ParagraphReading, ParagraphSentence
from graph_builders.language.paraphrases import names_thing, plain_links
from graph_builders.language.phrases import Link, Phrase
from graph_builders.language.positions import places_in_frame, position_of_attribute, position_of_relation
from graph_builders.language.sentence import scene_object
from graph_builders.language.unjudged import unjudged_words
from graph_builders.language.visibility import is_comment, is_visible_attribute
from graph_builders.language.words import Kind
from graph_builders.nodes import SceneObject

_NOBODY = ("nobody", "noone", "no-one", "anyone", "anybody")
_HAVING = ("without", "lack")


def build_statement(paragraph: ParagraphReading) -> Statement:
    """The statement of a text that has been read."""
    builder = _StatementBuilder(paragraph)
    for sentence in paragraph.sentences:
        builder.read(sentence)
    return builder.finish()


class _StatementBuilder:
    """Starts from the graph's claims, and corrects and adds to them sentence by sentence."""

    def __init__(self, paragraph: ParagraphReading) -> None:
        self.graph, self.places = paragraph.graph, dict(paragraph.places)
        self.objects = list(self.graph.objects)
        self.claims = [*find_claims(self.graph), *self._denied_attributes()]
        self.added: list[Claim] = []
        self.reasons: dict[int, Unjudged] = {}  # by token position
        self.replaced: set[int] = set()  # the positions of the tokens whose claims in the graph give way to others
        self.picked: set[int] = set()  # the subjects that "the" picks out

    def read(self, sentence: ParagraphSentence) -> None:
        reasons = unjudged_words(sentence)
        self.reasons |= {sentence.words[index].position: reason for index, reason in reasons.items()}
        written = {index for index, reason in reasons.items() if reason == "text"}
        nouns = [noun for noun in sentence.reading.nouns if noun.head.index not in written]
        topics = (noun for noun in nouns if noun.determiner == "the" and (noun.acts or noun is nouns[0]))
        self.picked |= {place for noun in topics for place in self.places.get(noun, [])}
        self._add_unjudged(sentence, nouns, reasons)
        self._add_text(sentence, nouns, written)
        self._add_denials(sentence, written)
        self._add_counts(sentence, nouns)
        self._add_places(sentence, nouns)

    def finish(self) -> Statement:
        gone = {claim.objects[0] for claim in self.claims if claim.kind == "object" and claim.index in self.replaced}
        kept = [c for c in self.claims if c.index not in self.replaced and gone.isdisjoint(c.objects)]
        claims = [*kept, *(claim for claim in self.added if gone.isdisjoint(claim.objects))]
        # What is said of a guess or of a name cannot be judged either.
        doubted = {c.objects[0]: self.reasons.get(c.index, "") for c in claims if c.kind == "object"}
        parts = {relation.object for relation in self.graph.relations if relation.predicate == "have"}
        finished = []
        for claim in claims:
            reasons = claim.unjudged, self.reasons.get(claim.index, ""), *(doubted.get(p, "") for p in claim.objects)
            position, last = claim.position, claim.objects[-1]
            if claim.kind == "relation":
                position = position_of_relation(claim.labels[1])
            elif claim.kind == "attribute" and not position:
                position = position_of_attribute(claim.labels[1], last in self.picked and last not in parts)
            finished.append(claim._replace(position=position, unjudged=next(filter(None, reasons), "")))
        return Statement(self.graph, tuple(self.objects), tuple(sorted(dict.fromkeys(finished), key=lambda c: c.index)))

    def _denied_attributes(self) -> Iterator[Claim]:
        for place, item in enumerate(self.graph.objects):
            for label, position in zip(item.attributes, item.attribute_positions or (), strict=True):
                if label.startswith("not "):
                    yield Claim("attribute", (item.label, label.removeprefix("not ")), position, (place,), denied=True)

    def _new_object(self, noun: Phrase) -> int:
        """The place of a noun that is not in the graph."""
        said = (said for said in noun.attributes if is_visible_attribute(said.label) and not said.label.isdecimal())
        item = scene_object(noun, said, [noun])
        self.objects.append(replace(item, label="person", text="person") if noun.label in _NOBODY else item)
        self.places[noun] = [len(self.objects) - 1]
        return len(self.objects) - 1

    def _claim_object(self, place: int, denied: bool = False) -> None:
        item = self.objects[place]
        self.added.append(Claim("object", (item.label,), (item.span or (0, 1))[1] - 1, (place,), denied))

    def _claim_link(self, link: Link, denied: bool = False) -> bool:
        """Claim a link of one noun to another, if both name objects."""
        predicate = link.predicate.removeprefix("not ")
        pairs = [(s, t) for s in self.places.get(link.subjects[0], []) for t in self.places.get(link.objects[0], [])]
        if is_comment(predicate) and not link.subjects[0].animate:
            return False
        for subject, target in pairs:
            first, second = self.objects[subject].label, self.objects[target].label
            if predicate == "be":  # "the animal is not a cat"
                self.added.append(
                    Claim("attribute", (first, second), link.objects[0].head.position, (subject,), denied)
                )
            else:
                labels = first, predicate, second
                self.added.append(Claim("relation", labels, link.word.position, (subject, target), denied))
        return bool(pairs)

    def _add_unjudged(self, sentence: ParagraphSentence, nouns: list[Phrase], reasons: dict[int, Unjudged]) -> None:
        """The guesses and the names that the graph leaves out."""
        new = [noun for noun in nouns if noun.head.index in reasons and not self.places.get(noun)]
        new = [
            noun for noun in new if reasons[noun.head.index] == "name" or (names_thing(noun) and not is_pronoun(noun))
        ]
        for noun in new:
            self._claim_object(self._new_object(noun))
        for noun, (label, word) in sentence.set_aside:
            for place in self.places.get(noun, []) if word.index not in sentence.quoted else []:
                labels, denied = (self.objects[place].label, label.removeprefix("not ")), label.startswith("not ")
                self.added.append(Claim("attribute", labels, word.position, (place,), denied))
        for link in sentence.reading.links:
            for part in _single_links(link):
                guessed = link.word.index in sentence.guessed or part.subjects[0] in new or part.objects[0] in new
                if guessed and part.predicate != "be" and not part.predicate.startswith("not "):
                    self._claim_link(part)

    def _add_text(self, sentence: ParagraphSentence, nouns: list[Phrase], written: set[int]) -> None:
        """One claim for each stretch of text in the picture, as an attribute of the last thing that was named."""
        for is_text, run in groupby(sentence.words, key=lambda word: word.index in written):
            if not is_text or not (words := [word for word in run if any(map(str.isalnum, word.text))]):
                continue
            self.replaced |= {word.position for word in words}
            text, position = " ".join(word.written for word in words), words[0].position
            if host := self._nearest(nouns, words[0].index):
                self.added.append(Claim("attribute", (self.objects[host[0]].label, text), position, (host[0],)))
            else:
                span = position, words[-1].position + 1
                self.objects.append(SceneObject(text, span=span, spans=(span,), phrase_spans=(span,)))
                self.added.append(Claim("object", (text,), position, (len(self.objects) - 1,)))

    def _nearest(self, nouns: list[Phrase], index: int) -> list[int]:
        """The places of the last noun before a word that names objects, or else of the first one after it."""
        named = [noun for noun in nouns if self.places.get(noun)]
        before = [noun for noun in named if noun.head.index < index]
        return next((self.places[noun] for noun in (*before[-1:], *named)), [])

    def _add_denials(self, sentence: ParagraphSentence, written: set[int]) -> None:
        """An absent thing is denied in its relations, as in "no dog on the sofa", or by itself if it has none."""
        links = [part for link in sentence.reading.all_links for part in _single_links(link)]
        negated = [link for link in links if link.predicate.startswith("not ")]
        nouns = [phrase for phrase in sentence.reading.phrases if phrase.kind == Kind.NOUN and phrase.absent]
        nouns += [link.objects[0] for link in negated if not self.places.get(link.objects[0])]
        absent = [noun for noun in dict.fromkeys(nouns) if noun.head.index not in written and _is_deniable(noun)]
        for noun in absent:
            self._new_object(noun)
        related: set[Phrase] = set()
        claimed = {claim.objects[0] for claim in self.claims if claim.kind == "object"}
        for link in links:
            ends = {link.subjects[0], link.objects[0]}
            denies = link in negated or (not ends.isdisjoint(absent) and link.predicate != "instead of")
            if denies and link.word.index not in written and self._claim_link(link, denied=True):
                related |= ends
                for place in {place for noun in ends.difference(absent) for place in self.places[noun]} - claimed:
                    self._claim_object(place)  # "Is not on the sofa" takes the sofa for granted.
        for noun in absent:
            (place,), count = self.places[noun], find_count(noun, sentence.words)
            if count and count.number > 1:  # "there are not two dogs"
                labels = self.objects[place].label, str(count.number)
                self.added.append(
                    Claim("count", labels, count.word.position, (place,), True, count.number, count.bound)
                )
            elif noun not in related:
                self._claim_object(place, denied=True)

    def _add_counts(self, sentence: ParagraphSentence, nouns: list[Phrase]) -> None:
        distributes = any(word.text in ("each", "every") for word in sentence.words)
        for noun in nouns:
            places, count = self.places.get(noun, []), find_count(noun, sentence.words)
            if len(places) != 1 or count is None or noun.head.text in ("one", "ones"):
                continue
            label = self.objects[places[0]].label
            # In "two dogs chase a third dog", two is not how many there are.
            others = sum(item.label == label for item in self.graph.objects) > 1
            bound = "at least" if count.bound == "exactly" and (others or distributes) else count.bound
            self.replaced |= set(range(count.word.position, self._count_end(noun, count.word.position)))
            labels = label, str(count.number) if count.bound == "exactly" else f"{count.bound} {count.number}"
            claim = Claim("count", labels, count.word.position, (places[0],), number=count.number, bound=bound)
            self.added.append(claim._replace(unjudged="guess" if count.rough else ""))

    @staticmethod
    def _count_end(noun: Phrase, position: int) -> int:
        """Where the numerals end that begin at a position: "twenty five" is two attributes in the graph."""
        numerals = [said.word.position for said in noun.attributes if said.label.isdecimal()]
        return min(max([position, *numerals]) + 1, noun.span[0])

    def _add_places(self, sentence: ParagraphSentence, nouns: list[Phrase]) -> None:
        for found in places_in_frame(sentence.words):
            self.replaced |= {sentence.words[index].position for index in found.indices}
            outside = [noun for noun in nouns if noun.head.index not in found.indices]
            links = [
                link for link in sentence.reading.all_links if any(n.head.index in found.indices for n in link.objects)
            ]
            hosts = [
                (place, noun.absent or link.predicate.startswith("not "))
                for link in links
                for noun in link.subjects
                if noun.head.index not in found.indices
                for place in self.places.get(noun, [])
            ]
            for place, denied in hosts or [(place, False) for place in self._nearest(outside, found.indices[0])]:
                labels = self.objects[place].label, found.position
                if denied:  # "No dog is on the left" leaves it open that one is elsewhere.
                    self.added = [c for c in self.added if not (c.kind == "object" and c.denied and place in c.objects)]
                self.added.append(
                    Claim("attribute", labels, found.word.position, (place,), denied, position=found.position)
                )


def _single_links(link: Link) -> Iterator[Link]:
    """A link for each subject and object, in plain words. To be "without" a hat is not to wear one."""
    negation = "not " * link.predicate.startswith("not ")
    verb, _, last = link.predicate.removeprefix("not ").rpartition(" ")
    predicate = "with" if last in _HAVING else f"{verb} {last}".strip()
    for subject in link.subjects:
        for target in link.objects:
            if names_thing(target) or is_pronoun(target) or target.label in _NOBODY or target.head.written.istitle():
                for part in plain_links(Link([subject], predicate, [target], link.word)):
                    yield part._replace(predicate=negation + part.predicate)


def _is_deniable(noun: Phrase) -> bool:
    """Not of "nothing", of a mood, or of "no other people", which a picture with people can bear out."""
    is_thing = names_thing(noun) and noun.head.text not in lexicon.PRONOUNS and noun.head.kind != Kind.DETERMINER
    return (is_thing or noun.label in _NOBODY) and not noun.contrasted
