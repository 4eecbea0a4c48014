"""From a writer's drafts and their checks to the text that is kept."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from graph_builders import SceneGraph
from graph_builders.language import lexicon, split_sentences
from rgl.inference.checks import CheckedCaption, CheckedClaim
from rgl.inference.description import Removal
from rgl.inference.editing.cuts import CutSentence
from rgl.inference.editing.paragraph import Paragraph, content_words
from rgl.inference.editing.tree import is_one_phrase
from rgl.inference.shots import Shot
from rgl.inference.support import given_objects


@dataclass(frozen=True)
class Limits:
    """The probabilities below which a claim is taken out.

    Attributes:
        object: For an object.
        lone: For an object that none of the writer's other drafts names.
        unanimous: For an object that three drafts name.
        attribute: For an attribute, given that its object is there.
        relation: For a relation, given that its objects are there.
        costly: For any claim that would take a supported object with it, or the gist of the first sentence.
    """

    object: float = 0.2
    lone: float = 0.8
    unanimous: float = 0.1
    attribute: float = 0.1
    relation: float = 0.02
    costly: float = 0.3


LIMITS = Limits()
_RECALL_WEIGHT = {"short": 0.15, "long": 0.5}  # One sentence need not say all that the drafts say, but must be true.
_FIRST = {"short": 0.08, "long": 0.0}  # The first draft's lead. Where short drafts disagree, it is least often wrong.
_BACKGROUND = lexicon.word_set(  # The detector finds things, and is seldom sure of these, so they are never lone.
    "ground floor grass field street road sidewalk path track trail surface area terrain sky sand snow lawn"
)
_WORTH_NAMING = 0.7  # The probability above which an object adds to a draft's merit.
_EVIDENCE = 0.1  # The weight of that against the draft's agreement with the others.


class Edited(NamedTuple):
    """What is kept of a draft, and what was taken out."""

    text: str
    draft: str
    removed: tuple[Removal, ...]


Editor = Callable[[Shot, Sequence[str], Paragraph], Edited]
"""Makes a shot's text from its drafts, given what the paragraph says so far."""


def first_draft(shot: Shot, drafts: Sequence[str], paragraph: Paragraph) -> Edited:
    """The `Editor` that checks nothing. It only leaves out what the paragraph already says."""
    return Edited(paragraph.new(drafts[0]), "", ())


def checking_editor(check: Callable[[Shot, str], CheckedCaption], detail: str) -> Editor:
    """The `Editor` that checks each draft against the shot's frames."""
    return lambda shot, drafts, paragraph: edit(drafts, partial(check, shot), paragraph, detail)


def edit(
    drafts: Sequence[str], check: Callable[[str], CheckedCaption], paragraph: Paragraph, detail: str = "short"
) -> Edited:
    """The best of the drafts, without its unsupported claims and without what the paragraph already says."""
    words = [content_words(draft) for draft in drafts]
    checks = {draft: check(draft) for draft in dict.fromkeys(drafts)}
    votes = Counter(name for draft in drafts for name in {*map(_name, _objects(checks[draft])), *content_words(draft)})

    def merit(edited: Edited) -> float:
        """Its agreement with the drafts, as a mean F-measure of words, and the evidence for its objects."""
        stems, gone = content_words(edited.text), {index for removal in edited.removed for index in removal.indices}
        agreement = fmean(_f_measure(stems, other, _RECALL_WEIGHT[detail]) for other in words)
        kept = (claim for claim in _objects(checks[edited.draft]) if claim.index not in gone)
        evidence = sum((claim.probability or 0) - _WORTH_NAMING for claim in kept)
        return agreement + _EVIDENCE * evidence + _FIRST[detail] * (edited.draft == drafts[0])

    pruned = (prune(checked, LIMITS, votes if drafts[1:] else None) for checked in checks.values())
    new = (kept._replace(text=paragraph.new(kept.text)) for kept in pruned)
    return max(new, key=lambda kept: (bool(kept.text) and not is_one_phrase(kept.text), bool(kept.text), merit(kept)))


def _f_measure(words: frozenset[str], other: frozenset[str], recall_weight: float) -> float:
    """The weighted harmonic mean of the precision and the recall of one set of words against another."""
    return len(words & other) / max((1 - recall_weight) * len(words) + recall_weight * len(other), 1)


def _editable(checked: CheckedCaption) -> dict[CheckedClaim, float]:
    """The claims that can be cut, with their probabilities given their objects. Denials and counts always stay."""
    judged = given_objects(checked.claims).items()
    return {claim: chance for claim, chance in judged if not claim.denied and claim.kind != "count"}


def _objects(checked: CheckedCaption) -> list[CheckedClaim]:
    return [claim for claim in _editable(checked) if claim.kind == "object"]


def _name(claim: CheckedClaim) -> str:
    """What drafts must share to agree on an object. One's "boy" is another's "child"."""
    return "person" if lexicon.is_person(noun := claim.labels[0].split()[-1]) else noun


def prune(checked: CheckedCaption, limits: Limits = LIMITS, votes: Mapping[str, int] | None = None) -> Edited:
    """Take the unsupported claims out of a text. The one that would leave nothing of it stays.

    Where there are several drafts, `votes` says how many of them have each object and each content word.
    """
    doubted = dict(_doubted(checked, limits, votes))
    if not doubted or (graph := checked.graph) is None:
        return Edited(checked.caption, checked.caption, ())
    present = [set(_mentions(claim, graph)) for claim in _objects(checked) if claim not in doubted]
    sentences, first = [], 0
    for words in map(str.split, split_sentences(checked.caption)):
        sentences.append(CutSentence(words, first, graph, set().union(*present), caption=not first))
        first += len(words)
    words, removed = checked.caption.split(), []
    for claim, probability in doubted.items():
        before, trial = _places(sentences), deepcopy(sentences)
        _cut(trial, _mentions(claim, graph), claim.kind == "attribute")
        _cut_stranded_pronouns(trial, words, graph)
        after = _places(trial)
        loses_object = any(nouns & before and not nouns & after for nouns in present)
        costly = loses_object or _loses_gist(sentences[0], trial[0], votes)
        if after and after != before and (not costly or probability < limits.costly):
            sentences = trial
            removed.append(_removal(sorted(before - after), words, claim))
    text = " ".join(filter(None, (sentence.text for sentence in sentences)))
    return Edited(text, checked.caption, tuple(sorted(removed, key=lambda removal: removal.indices)))


def _loses_gist(before: CutSentence, after: CutSentence, votes: Mapping[str, int] | None) -> bool:
    """Whether a cut makes a sentence vague, or takes an action that the drafts agree on."""
    actions = content_words(" ".join(before.verbs)) - content_words(" ".join(after.verbs))
    return (after.is_vague and not before.is_vague) or any((votes or {}).get(verb, 0) > 1 for verb in actions)


def _doubted(
    checked: CheckedCaption, limits: Limits, votes: Mapping[str, int] | None
) -> Iterator[tuple[CheckedClaim, float]]:
    """The claims to take out, objects first, each with its probability given the objects that it is about."""
    for claim, probability in sorted(_editable(checked).items(), key=lambda judged: judged[0].kind != "object"):
        limit = getattr(limits, claim.kind)
        if claim.kind == "object" and votes is not None:
            if (count := votes.get(name := _name(claim), 1)) > 2:
                limit = limits.unanimous
            elif count == 1 and name not in _BACKGROUND:
                limit = limits.lone
        if probability < limit:
            yield claim, probability
    for claim in checked.claims if votes else ():  # Only another draft can vouch for a name, and a cut must be cheap.
        if claim.kind == "object" and claim.probability is None and (votes or {}).get(_name(claim), 1) == 1:
            yield claim, limits.costly


def _mentions(claim: CheckedClaim, graph: SceneGraph) -> list[int]:
    """The places of the words that make a claim. An object may be named several times."""
    in_graph = claim.kind == "object" and claim.objects[0] < len(graph.objects)
    spans = graph.objects[claim.objects[0]].spans if in_graph else None
    return sorted({claim.index, *(end - 1 for _, end in spans or ())})


def _places(sentences: Sequence[CutSentence]) -> set[int]:
    return {place for sentence in sentences for place in sentence.places}


def _cut(sentences: Sequence[CutSentence], places: Sequence[int], attribute: bool = False) -> None:
    for place in places:
        for sentence in sentences:
            sentence.cut(place, attribute)


def _cut_stranded_pronouns(sentences: Sequence[CutSentence], words: Sequence[str], graph: SceneGraph) -> None:
    """Take out the pronouns whose noun has gone."""
    for item in graph.objects:
        places, kept = [end - 1 for _, end in item.spans or ()], _places(sentences)
        for place in places[1:] if places and places[0] not in kept else ():
            if place in kept and words[place].lower().strip(".,") not in lexicon.PRONOUNS:
                break
            _cut(sentences, [place])


def _removal(places: Sequence[int], words: Sequence[str], claim: CheckedClaim) -> Removal:
    runs = ([place for _, place in run] for _, run in groupby(enumerate(places), key=lambda pair: pair[1] - pair[0]))
    text = " … ".join(" ".join(words[place] for place in run).rstrip(".,;:") for run in runs)
    return Removal(text, claim.probability or 0.0, claim.labels, tuple(places))
