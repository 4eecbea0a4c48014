"""A sentence as a tree of phrases, which says what else must go when a phrase is taken out.

It is built from the parser's word kinds. spaCy's own tree often takes a caption's verb for a noun.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from graph_builders import SceneGraph
from graph_builders.language import lexicon
from graph_builders.language.lemmas import noun_lemma, verb_lemma
from graph_builders.language.tagger import tag
from graph_builders.language.words import Kind, analyse

_IN_NOUN = (Kind.DETERMINER, Kind.POSSESSIVE, Kind.GENITIVE, Kind.NUMBER, Kind.MODIFIER, Kind.NOUN, Kind.PRONOUN)
_JOINS = (Kind.AND, Kind.COMMA)
_LOOSE = (Kind.ADVERB, Kind.NOT, Kind.SKIP)
_OPENERS = (Kind.PREPOSITION, Kind.RELATIVE, Kind.SUBORDINATOR)
_TENSELESS = lexicon.word_set("be clad made held hung lit seen shown worn drawn written taken driven hidden built")
VERBS = (Kind.VERB, Kind.BE)
CLAUSE = Kind.STOP
"""The kind of a node that has no words, and holds a clause's subject and predicate."""


@dataclass(eq=False)
class Token:
    """A word as it is written, or the comma after one. `place` is the word's in the whole text's `split()`."""

    place: int
    text: str
    kind: Kind

    @property
    def word(self) -> str:
        return self.text.lower().strip('."“”()')


@dataclass(eq=False)
class TreeNode:
    """A noun with its modifiers, a verb, a form of "be", adjectives that stand alone, or a function word.

    Attributes:
        lead: The comma or the conjunction before it.
        mates: The nodes that it is listed with, itself among them. They have one parent.
        role: `subject`, `predicate` or `object`, or empty.
    """

    kind: Kind
    tokens: list[Token] = field(default_factory=list)
    lead: list[Token] = field(default_factory=list)
    parent: TreeNode | None = None
    children: list[TreeNode] = field(default_factory=list)
    mates: list[TreeNode] = field(default_factory=list)
    role: str = ""

    @property
    def head(self) -> Token:
        """Its last word that is no adverb or particle."""
        return next((token for token in reversed(self.tokens) if token.kind == self.kind), self.tokens[-1])

    @property
    def finite(self) -> bool:
        """Whether it may be a verb with a tense."""
        verbs = [token.word for token in self.tokens if token.kind in VERBS]
        return self.kind in VERBS and not verbs[0].endswith(("ing", "ed")) and verbs[0] not in _TENSELESS

    def subtree(self) -> Iterator[TreeNode]:
        yield self
        for child in self.children:
            yield from child.subtree()

    def ancestors(self) -> Iterator[TreeNode]:
        """Itself, and then each node above it."""
        yield self
        if self.parent is not None:
            yield from self.parent.ancestors()

    def find(self, role: str) -> list[TreeNode]:
        return [child for child in self.children if child.role == role]

    def adopt(self, child: TreeNode, role: str = "") -> TreeNode:
        child.parent, child.role = self, role
        self.children.append(child)
        return child

    def join(self, mate: TreeNode) -> TreeNode:
        assert self.parent is not None
        self.mates = mate.mates = self.mates or [self]
        self.mates.append(mate)
        return self.parent.adopt(mate, self.role)


def read_tree(words: Sequence[str], first: int, graph: SceneGraph) -> tuple[TreeNode, list[TreeNode]]:
    """The root of a sentence's tree, and its nodes in the order of their words.

    Args:
        words: The sentence's `split()`, without its full stop.
        first: The place of its first word in the whole text.
        graph: The whole text's graph, which says what each phrase is about.
    """
    nodes, root = _phrases(list(_tokens(words, first))), TreeNode(Kind.SKIP)
    about = {
        (relation.position, span[1] - 1)
        for relation in graph.relations
        for span in graph.objects[relation.subject].spans or filter(None, [graph.objects[relation.subject].span])
    }
    last = root.adopt(TreeNode(CLAUSE))
    for place, node in enumerate(nodes):
        _attach(node, last, nodes[place + 1 :], about)
        last = node
    return root, nodes


def is_one_phrase(text: str) -> bool:
    """Whether a text has no verb or preposition to join its words, as "A red motorcycle." has none."""
    return len(_phrases(list(_tokens(text.rstrip(".!?").split(), 0)))) == 1


def _tokens(words: Sequence[str], first: int) -> Iterator[Token]:
    (parsed,) = analyse([[*words, "."]])
    tag(parsed)
    kinds = {word.position: word.kind for word in parsed if word.text[-1].isalnum() or word.kind == Kind.GENITIVE}
    for place in range(3, len(words)):
        if words[place - 3].endswith(",") and words[place - 1] == "of" and words[place] in ("which", "whom"):
            kinds |= {place - 2: Kind.ADVERB, place - 1: Kind.ADVERB, place: Kind.RELATIVE}  # ", some of which"
    quoted = False
    for place, word in enumerate(words):
        body, kind = word.rstrip(",;:") or word, kinds.get(place, Kind.COMMA)
        if quoted or body[0] in '"“(':  # A quotation is one noun, whatever it says.
            quoted = not re.search(r'.["”)]$', body)
            body, kind = (word, Kind.MODIFIER) if quoted else (body, Kind.NOUN)
        yield Token(first + place, body, Kind.BE if kind == Kind.AUXILIARY else kind)
        if body != word:
            yield Token(first + place, word[len(body) :], Kind.COMMA)


def _phrases(tokens: list[Token]) -> list[TreeNode]:
    nodes: list[TreeNode] = []
    lead: list[Token] = []
    loose: list[Token] = []
    for place, token in enumerate(tokens):
        later = [other.kind for other in tokens[place + 1 :]]
        following = next((kind for kind in later if kind not in _LOOSE), Kind.STOP)
        last = nodes[-1] if nodes and not lead and not loose else TreeNode(Kind.SKIP)
        unfinished = last.kind == Kind.MODIFIER
        particle = token.kind == Kind.PREPOSITION and following not in (*_IN_NOUN, *VERBS, Kind.SUBORDINATOR)
        listed = following == Kind.MODIFIER or later[:2] == [Kind.AND, Kind.MODIFIER]
        if token.kind in _JOINS and unfinished and listed:
            last.tokens.append(token)  # "a red, white and blue flag"
        elif token.kind in _JOINS:
            if loose and nodes:
                nodes[-1].tokens += [*lead, *loose]
                lead, loose = [], []
            (loose if loose else lead).append(token)
        elif token.kind in _LOOSE or particle:
            if unfinished or last.kind in (*VERBS, *_OPENERS):
                last.tokens.append(token)
            else:
                loose.append(token)
        elif token.kind in _IN_NOUN:
            if not unfinished and not (last.kind == Kind.NOUN and token.kind == Kind.NOUN):
                nodes.append(last := TreeNode(Kind.MODIFIER, loose, lead))
                lead, loose = [], []
            last.tokens.append(token)
            if token.kind in (Kind.NOUN, Kind.PRONOUN):
                last.kind = Kind.NOUN
        elif token.kind == Kind.VERB and unfinished and last.tokens[-1].kind == Kind.DETERMINER:
            last.tokens.append(Token(token.place, token.text, Kind.MODIFIER))  # "a running dog"
        elif token.kind == last.kind == Kind.BE:
            last.tokens.append(token)
        else:
            nodes.append(TreeNode(token.kind, [*loose, token], lead))
            lead, loose = [], []
    if nodes:
        nodes[-1].tokens += [*lead, *loose]
    for node in nodes:
        if node.kind == Kind.MODIFIER and any(token.kind in _IN_NOUN[:4] for token in node.tokens):
            node.kind = Kind.NOUN  # "the other", "two"
    return nodes


def _attach(node: TreeNode, last: TreeNode, rest: Sequence[TreeNode], about: set[tuple[int | None, int]]) -> None:
    """Hang a node on the one before it, or on one above that."""
    above = list(last.ancestors())
    clause = next(other for other in above if other.kind == CLAUSE)
    verb = next((other for other in above[: above.index(clause)] if other.kind in VERBS), None)
    subjects, predicates = clause.find("subject"), clause.find("predicate")
    joined = any(token.kind == Kind.AND for token in node.lead)
    there = node.kind == Kind.BE and node.tokens[0].word == "there"
    opens = there or (node.kind == Kind.NOUN and _is_subject(rest))

    if opens and (last.kind == Kind.SUBORDINATOR or (last.kind in _OPENERS and last.head.word in ("as", "that"))):
        last.adopt(TreeNode(CLAUSE), "object").adopt(node, "predicate" if there else "subject")
    elif opens and node.lead and predicates:
        conjunct = clause.join(TreeNode(CLAUSE, lead=node.lead))
        node.lead = []
        conjunct.adopt(node, "predicate" if there else "subject")
    elif last.kind in _OPENERS and not node.lead:
        last.adopt(node, "object")
    elif node.kind == Kind.NOUN:
        if not subjects and not predicates:
            clause.adopt(node, "subject")
        elif node.lead and (mate := _actor(above, rest) or _mate(node, above)):
            mate.join(node)
        else:
            last.adopt(node, "object" if last.kind in VERBS else "")
    elif last.kind == Kind.BE and not node.lead:
        last.adopt(node)
    elif node.finite and not predicates and not (joined and verb):
        clause.adopt(node, "predicate")
    elif node.lead and (joined or node.finite or _lists_on(node, rest)) and (mate := _mate(node, above)):
        mate.join(node)
    else:
        _host(node, above[: above.index(clause)], rest, about, verb or (subjects or [clause])[-1]).adopt(node)


def _is_subject(rest: Sequence[TreeNode]) -> bool:
    """Whether a verb with a tense follows a noun, and is not that of another clause."""
    for node in rest:
        if node.lead or node.kind in (Kind.RELATIVE, Kind.SUBORDINATOR) or node.head.word in ("to", "as"):
            break
        if node.finite:
            return True
    return False


def _lists_on(node: TreeNode, rest: Sequence[TreeNode]) -> bool:
    """Whether a verb after a comma is in a list: "is running, jumping, and playing"."""
    later = next((other for other in rest if other.lead), None)
    return later is not None and later.kind == node.kind == Kind.VERB and len(later.lead) == 2


def _mate(node: TreeNode, above: Sequence[TreeNode]) -> TreeNode | None:
    """The nearest phrase that a node can be listed with."""
    if node.kind in VERBS:
        alike = [other for other in above if other.kind in VERBS and other.finite == node.finite]
    else:
        # The noun after "of" is a part of the one before it: "a cup of tea and a cake".
        alike = [other for other in above if other.kind == node.kind and not _follows_of(other, node)]
        if _is_animate(node):  # "including a woman with a purse and a man"
            alike.sort(key=lambda other: other.role == "subject" or not _is_animate(other))
    return next(iter(alike), None)


def _is_animate(node: TreeNode) -> bool:
    return node.kind == Kind.NOUN and lexicon.is_animate(noun_lemma(node.head.word))


def _actor(above: Sequence[TreeNode], rest: Sequence[TreeNode]) -> TreeNode | None:
    """The noun before, for a noun with a participle: "men" in "with men sitting on sand and others standing"."""
    if not rest or rest[0].lead or rest[0].kind != Kind.VERB or not rest[0].head.word.endswith("ing"):
        return None
    return next((noun for verb, noun in pairwise(above) if (verb.kind, noun.kind) == (Kind.VERB, Kind.NOUN)), None)


def _follows_of(noun: TreeNode, mate: TreeNode) -> bool:
    parent = noun.parent
    if parent is None or [token.word for token in parent.tokens] != ["of"] or parent.parent is None:
        return False
    return parent.parent.kind == Kind.NOUN and mate.tokens[0].kind == Kind.DETERMINER != noun.tokens[0].kind


def _host(
    node: TreeNode,
    above: Sequence[TreeNode],
    rest: Sequence[TreeNode],
    about: set[tuple[int | None, int]],
    default: TreeNode,
) -> TreeNode:
    """What a preposition, a participle or a relative clause describes."""
    if not above or node.kind == Kind.SUBORDINATOR:
        return default
    last, word = above[0], node.tokens[0].word
    refers_back = node.kind not in VERBS and rest and rest[0].head.word in ("it", "them")  # "with a cup on it"
    if node.kind == Kind.RELATIVE or word == "of" or refers_back:
        return last
    if node.lead:
        return default
    if last.kind == Kind.NOUN and node.kind in VERBS and node.tokens[0].word.endswith("ing"):
        if last.role == "subject":  # It is said of every subject: "a man and a woman standing".
            return last.parent or last
        if noun_lemma(last.head.word) in lexicon.CLOTHES:  # "a woman in a shirt speaking"
            wearers = (other for other in above[1:] if other.kind == Kind.NOUN and other.role != "subject")
            return next(wearers, default)
        absolute = last.parent is not None and bool(last.parent.lead)  # ", with the trees giving shade"
        acts = default.kind == Kind.VERB or absolute or _is_animate(last)
        return last if acts else default  # "a dog with a collar running"
    if last.kind != Kind.NOUN or node.kind != Kind.PREPOSITION or word == "with" or default.kind != Kind.VERB:
        return last
    assert last.parent is not None
    opener = last.parent.tokens[0].word if last.parent.tokens else ""
    if opener == "with" or verb_lemma(opener) == "wear":  # "with a dog in the background"
        return last
    described = any((token.place, last.head.place) in about for token in node.tokens)
    return last if described and last.parent is not default and word not in ("in", "at") else default
