"""Taking a claim's words out of a sentence, so that what remains is grammatical."""

import re
from collections.abc import Collection, Sequence

from graph_builders import SceneGraph
from graph_builders.language import lexicon
from graph_builders.language.lemmas import noun_lemma, verb_lemma
from graph_builders.language.words import Kind
from rgl.inference.editing.tree import CLAUSE, VERBS, Token, TreeNode, read_tree

_NEED_NOTHING = (lexicon.INTRANSITIVE - lexicon.PHASES - {"look", "lean", "come"}) | lexicon.word_set(
    "play sing eat drink cook read write work drive ride fly float ski skate surf climb race rest perform graze park "
    "leap slide swing splash sail hike travel fight compete relax skateboard snowboard cycle wrestle exercise practice"
)
_NEED_A_PLACE = lexicon.word_set("put place set rest")
_NEED_A_THING = lexicon.WEARS | lexicon.SHOWS | lexicon.word_set("wear have include")
_NEED_OF = lexicon.QUANTITIES | lexicon.PORTIONS | lexicon.PLACES | lexicon.DEPICTIONS | lexicon.PICTURES
_TAKE_NO_ARTICLE = lexicon.word_set(
    "people jeans pants shorts glasses sunglasses goggles clothes clothing gear equipment hair grass water snow sand "
    "food greenery foliage vegetation dirt smoke"
)
_ARTICLES = (Kind.DETERMINER, Kind.POSSESSIVE)
_SHADES = lexicon.word_set("light dark bright pale deep")
_OF_SEVERAL = lexicon.word_set("they them their themselves both together each other all")
_SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does"}
_CONSONANT_SOUND = re.compile(r"[^aeiou8]|uni|us[eu]|uk|ut[ei]|eu|one\b")
_VOWEL_SOUND = re.compile(r"hour|hono|heir|[FHLMNRSX][A-Z]{1,2}\b")


class CutSentence:
    """A sentence from which claims are cut, one at a time. Places are those of the whole text's `split()`.

    Args:
        words: The sentence's `split()`.
        first: The place of its first word.
        graph: The whole text's graph.
        present: The places of the nouns whose objects are there.
        caption: Whether it may be left with no verb, as "A man in a hat." is.
    """

    def __init__(
        self, words: Sequence[str], first: int, graph: SceneGraph, present: Collection[int], caption: bool
    ) -> None:
        body = words[-1].rstrip(".!?") or words[-1]
        self._written, self._stop = " ".join(words), words[-1][len(body) :]
        self._root, self._nodes = read_tree([*words[:-1], body], first, graph)
        self._present, self._caption = present, caption
        self._changed = False

    @property
    def places(self) -> set[int]:
        """The places of the words that remain."""
        return {token.place for token in self._tokens() if token.kind != Kind.COMMA and token.place >= 0}

    @property
    def text(self) -> str:
        """What remains, which may be nothing."""
        if not self._changed:
            return self._written
        tokens, text = self._tokens(), ""
        for token, after in zip(tokens, [*tokens[1:], None], strict=False):
            word = token.text
            if after is not None and token.word in ("a", "an") and after.place != token.place + 1:
                vowel = _VOWEL_SOUND.match(after.text) or not _CONSONANT_SOUND.match(after.word)
                word = word[0] + "n" * bool(vowel)
            text += word if word in (",", ";", ":") else f" {word}"
        text = text.strip(" ,;:")
        return text and text[0].upper() + text[1:] + ("" if re.search(r'[.!?]["”]$', text) else self._stop or ".")

    @property
    def is_vague(self) -> bool:
        """Whether the cuts have left "something" in place of a noun, or nothing but one noun."""
        stand_in = any(token.place < 0 and token.kind == Kind.PRONOUN for token in self._tokens())
        return self._changed and (stand_in or sum(bool(node.tokens) for node in self._remaining()) == 1)

    @property
    def verbs(self) -> list[str]:
        """The verbs that remain, but for forms of "be"."""
        return [token.word for token in self._tokens() if token.kind == Kind.VERB]

    def cut(self, place: int, attribute: bool = False) -> None:
        """Take out the phrase of the word at `place`, and all that cannot stand without it.

        An `attribute` that stands before its noun is taken out alone.
        """
        for node in self._remaining():
            for token in node.tokens:
                if token.place == place and not (attribute and node.kind == Kind.VERB and node.children):
                    self._changed = True
                    if attribute and node.kind == Kind.NOUN and token.place < node.head.place:
                        return _cut_modifier(node, token)
                    return self._cut(node)
        return None

    def _remaining(self) -> list[TreeNode]:
        kept = set(self._root.subtree())
        return [node for node in self._nodes if node in kept]

    def _tokens(self) -> list[Token]:
        tokens: list[Token] = []
        seen = set()
        for node in self._remaining():
            for ancestor in reversed(list(node.ancestors())):  # A clause's conjunction comes before its first word.
                if ancestor not in seen:
                    seen.add(ancestor)
                    tokens += ancestor.lead if tokens else []
            tokens += node.tokens
        return tokens

    def _cut(self, node: TreeNode) -> None:
        parent = node.parent
        assert parent is not None
        if len(node.mates) > 1:
            self._cut_from_list(node, parent)
        elif self._leaves_something(node, parent):
            node.tokens = [Token(-1, "someone" if lexicon.is_person(_noun(node)) else "something", Kind.PRONOUN)]
            node.children = []
        elif self._is_needed(node, parent):
            self._cut(parent)
        else:
            self._detach(node, parent)

    def _detach(self, node: TreeNode, parent: TreeNode) -> None:
        parent.children.remove(node)
        if node.lead and not node.mates:  # The first comma of "A man, wearing a hat, runs" takes the second with it.
            clause = next((other for other in parent.ancestors() if other.kind == CLAUSE), parent)
            for predicate in clause.find("predicate")[:1]:
                if predicate.tokens[0].place > node.lead[0].place:
                    predicate.lead = []

    def _cut_from_list(self, node: TreeNode, parent: TreeNode) -> None:
        mates, first = node.mates, node.mates[0]
        later = {token.word for other in parent.subtree() for token in other.tokens if other not in node.subtree()}
        if node.role == "subject" and later & _OF_SEVERAL:
            return self._cut(parent)
        if node is first and node.kind == CLAUSE and _opens_with_pronoun(mates[1]):
            self._cut(mates[1])
            return self._cut(node)
        conjunction = [token for token in mates[-1].lead if token.kind == Kind.AND]
        self._detach(node, parent)
        mates.remove(node)
        mates[0].lead = first.lead
        if node is first and node.kind == Kind.NOUN and _lacks_article(mates[0], node):
            mates[0].tokens.insert(0, node.tokens[0])
        if len(mates) > 1 and conjunction:
            commas = len(mates) > 2 or node.kind == CLAUSE
            mates[-1].lead = [Token(-1, ",", Kind.COMMA)] * commas + conjunction
        if node.role == "subject" and len(mates) == 1:
            for verb in parent.find("predicate"):
                _agree(verb, mates[0])
        elif node is first and parent.kind == Kind.BE and parent.tokens[0].word == "there":
            _agree(parent, mates[0])
        return None

    def _leaves_something(self, node: TreeNode, verb: TreeNode) -> bool:
        """Whether an object gives way to "something", since its verb has more to say: "holds something in a park"."""
        if node.role != "object" or verb.kind != Kind.VERB or verb_lemma(verb.head.word) in _NEED_A_THING:
            return False
        if self._caption and self._is_all_that_is_said(verb):
            return True
        others = (other for child in verb.children if child is not node for other in child.subtree())
        return any(other.tokens and other.head.place in self._present for other in others)

    def _is_all_that_is_said(self, verb: TreeNode) -> bool:
        """Whether the sentence would be a bare noun without a verb."""
        around = {*verb.ancestors(), *verb.subtree()}
        return (
            around.issuperset(self._remaining()[1:]) and sum(other.kind == Kind.VERB for other in verb.ancestors()) == 1
        )

    def _is_needed(self, node: TreeNode, parent: TreeNode) -> bool:
        """Whether a node's parent cannot stand without it."""
        if node.role == "predicate":
            subjects = parent.find("subject")
            named = any(subject.head.kind == Kind.NOUN and subject.tokens[0].word != "the" for subject in subjects)
            return not (self._caption and named and self._root.children == [parent])
        if node.role:
            return True
        if parent.kind == CLAUSE:  # "On the table is a cup."
            return not parent.find("subject") and all(
                predicate.head is predicate.tokens[0] for predicate in parent.find("predicate")
            )
        if parent.kind == Kind.NOUN:
            part = parent.head.place not in self._present or _noun(parent) in _NEED_OF
            opener = parent.parent  # ", with its paws on a ball"
            absolute = opener is not None and bool(opener.lead) and [token.word for token in opener.tokens] == ["with"]
            return part if node.tokens[0].word == "of" else absolute and parent.tokens[0].word not in ("a", "an")
        if parent.kind == Kind.VERB and not node.lead:
            lemma, others = verb_lemma(parent.head.word), [other for other in parent.children if other is not node]
            if lemma in _NEED_A_PLACE and parent.find("object"):
                return len(others) == len(parent.find("object"))
            subordinate = any(other.kind in (Kind.SUBORDINATOR, Kind.RELATIVE) for other in parent.ancestors())
            aside = bool(parent.lead) or subordinate or not self._caption
            alone = lemma in _NEED_NOTHING and not (aside and lemma in lexicon.POSTURES)  # Not ", standing."
            return not alone and not any(other.role or not other.lead for other in others)
        return parent.kind in (Kind.BE, Kind.MODIFIER) and parent.children[0] is node


def _cut_modifier(noun: TreeNode, token: Token) -> None:
    """Take out an adjective with its adverb. Those joined by "and" go together: a black and white dog is not black."""
    tokens = noun.tokens
    start = end = tokens.index(token)
    joins = [place for place, token in enumerate(tokens) if token.kind in (Kind.AND, Kind.COMMA)]
    if any(tokens[place].kind == Kind.AND for place in joins) and joins[0] - 1 <= start <= joins[-1] + 2:
        start, end = min(start, joins[0] - 1), max(end, joins[-1] + 1)
    while start > 0 and (tokens[start - 1].kind == Kind.ADVERB or tokens[start - 1].word in _SHADES):
        start -= 1
    while tokens[end + 1].kind in (Kind.SKIP, Kind.COMMA):
        end += 1
    if start > 0 and tokens[start - 1].kind == Kind.COMMA and tokens[end + 1].kind == Kind.NOUN:
        start -= 1
    del tokens[start : end + 1]


def _noun(node: TreeNode) -> str:
    return noun_lemma(node.head.word)


def _lacks_article(noun: TreeNode, first: TreeNode) -> bool:
    """Whether a noun shared the article of the first in its list: "a suit and tie"."""
    bare = noun.tokens[0].kind in (Kind.MODIFIER, Kind.NOUN) and _noun(noun) == noun.head.word
    return bare and first.tokens[0].kind in _ARTICLES and _noun(noun) not in _TAKE_NO_ARTICLE


def _opens_with_pronoun(clause: TreeNode) -> bool:
    return any(subject.tokens[0].kind in (Kind.PRONOUN, Kind.POSSESSIVE) for subject in clause.find("subject"))


def _agree(verb: TreeNode, noun: TreeNode) -> None:
    """Give a verb the number of the noun that is left of a list."""
    token = next(candidate for candidate in verb.tokens if candidate.kind in VERBS)
    if _noun(noun) != noun.head.word or noun.head.word == "people":
        token.text = {singular: plural for plural, singular in _SINGULAR.items()}.get(token.word, token.text)
    elif token.word in _SINGULAR:
        token.text = _SINGULAR[token.word]
    elif token.kind == Kind.VERB and verb_lemma(token.word) == token.word:
        stem = re.sub(r"(?<=[^aeiou])y$", "i", token.text)
        token.text = stem + ("es" if re.search(r"([sxzio]|[cs]h)$", stem) and token.word != "ski" else "s")
