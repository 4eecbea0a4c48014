"""Clauses: which nouns are listed together, and who does what."""

from graph_builders.language import lexicon
from graph_builders.language.learnt import Chooser, Option
from graph_builders.language.lists import parallel_noun, stands_alone
from graph_builders.language.phrases import Form, Phrase, at
from graph_builders.language.words import Kind

_VERBS = (Kind.VERB, Kind.BE)
_JOINS = (Kind.AND, Kind.COMMA)
NEAREST = 5  # how many of the nouns before it a phrase can belong to


def find_subjects(phrases: list[Phrase], choose: Chooser) -> None:
    """Set the nouns' mates and the verbs' subjects, and tell every phrase its clause."""
    _Reader(phrases, choose).read()


class _Reader:
    """Reads phrases from left to right, and keeps track of the clause that it is in."""

    def __init__(self, phrases: list[Phrase], choose: Chooser) -> None:
        self.phrases, self.choose = phrases, choose
        # While a phrase stands alone after a comma: the subjects, nouns and verbs of the clause that it interrupts.
        self.outer: tuple[list[Phrase], list[Phrase], list[Phrase]] | None = None
        self._open_clause()

    def _open_clause(self) -> None:
        # The verbs share this list, so one that comes before its subject gets it too: "wearing a hat, a man walks".
        self.subjects: list[Phrase] = []
        self.nouns: list[Phrase] = []
        self.verbs: list[Phrase] = []
        self.gap: list[Phrase] = []
        self.waiting: list[Phrase] = []  # the subjects of an outer clause whose verb is still to come

    def read(self) -> None:
        for index, phrase in enumerate(self.phrases):
            if phrase.kind == Kind.STOP or phrase.head.imperative:
                self._open_clause()
                self.outer = None
            elif self.outer and self._resumes(index):
                (self.subjects, self.nouns, self.verbs), self.outer = self.outer, None
            if phrase.kind == Kind.NOUN:
                self._place_noun(index)
                self.nouns.append(phrase)
                phrase.outer = self.outer[1][:] if self.outer else []
            elif phrase.kind in _VERBS:
                phrase.subjects = self._subjects_of(index)
                phrase.gap, self.gap = self.gap, []
                self.verbs.append(phrase)
            elif phrase.kind == Kind.PREPOSITION:
                phrase.subjects = self.subjects
            phrase.clause = self.nouns

    @property
    def _has_tense(self) -> bool:
        return any(verb.finite for verb in self.verbs)

    @property
    def _is_order(self) -> bool:
        return bool(self.verbs) and self.verbs[0].head.imperative

    def _resumes(self, index: int) -> bool:
        """Whether the interrupted clause goes on here: "a cat, its eyes shut, lies on a bed"."""
        phrase, before = self.phrases[index], at(self.phrases, index - 1)
        if before.kind != Kind.COMMA or phrase.kind not in (*_VERBS, Kind.PREPOSITION, Kind.AND):
            return False
        if phrase.kind == Kind.AND:
            return at(self.phrases, index + 1).kind in _VERBS
        return phrase.finite or not any(subject.animate for subject in self.subjects) or len(self.nouns) > 1

    def _place_noun(self, index: int) -> None:
        noun, earlier, before = self.phrases[index], at(self.phrases, index - 2), at(self.phrases, index - 1)
        verb = self._verb_after(index)
        tensed = verb is not None and verb.finite and not verb.head.imperative
        if before.kind == Kind.COMMA and self.subjects and not tensed and stands_alone(self.phrases, index):
            self.outer = self.outer or (self.subjects, self.nouns, self.verbs)
            self._open_clause()
            self.subjects.append(noun)
        elif before.kind in _JOINS and self.nouns and not self._opens_clause(index, verb):
            self._list_with_earlier(noun, parallel_noun(self.phrases, index))
        elif tensed and (earlier if before.label == "that" else before).is_word(Kind.VERB, *lexicon.REPORTS):
            self._become_subject(noun)  # "suggests (that) the man is a chef"
        elif before.kind == Kind.PREPOSITION:
            acts = verb is not None and verb.finite and (bool(self.verbs) or noun.head.text in lexicon.SUBJECT_PRONOUNS)
            if before.label in ("as", "after", "before", "until") and acts:
                before.kind = Kind.SUBORDINATOR
                self._become_subject(noun)
        elif before.kind == Kind.BE and not self.subjects:  # "there is a cat", "on the bed is a cat"
            self.subjects.append(noun)
            self.verbs.clear()
        elif before.kind in (Kind.NOUN, Kind.RELATIVE) and self.subjects:
            if verb and (before.kind == Kind.RELATIVE or verb is at(self.phrases, index + 1)):
                self._open_relative_clause(noun, before)
        elif before.kind not in _VERBS and not (before.kind == Kind.MODIFIER and self.subjects):
            self._become_subject(noun)

    def _become_subject(self, noun: Phrase) -> None:
        if self.subjects or self._has_tense:
            self._open_clause()
        self.subjects.append(noun)

    def _open_relative_clause(self, noun: Phrase, before: Phrase) -> None:
        """A clause with its own subject: "the hat (that) the man wears", "a man whose hat falls"."""
        antecedent, waiting = self.nouns[-1], [] if self._has_tense else self.subjects
        self._become_subject(noun)
        self.waiting = waiting
        if before.label == "whose":
            noun.owner = antecedent
        else:
            self.gap = [antecedent]

    def _verb_after(self, index: int) -> Phrase | None:
        """The verb that the noun at `index` would be the subject of: the next, past "in a hat" and "and a dog"."""
        for step in range(index + 1, index + 12, 2):
            link = at(self.phrases, step)
            if link.kind in _VERBS:
                return link
            if link.kind not in (Kind.PREPOSITION, Kind.AND) or at(self.phrases, step + 1).kind != Kind.NOUN:
                return None
            if link.kind == Kind.AND and at(self.phrases, step + 1).animate and not self.phrases[index].animate:
                return None
        return None

    def _opens_clause(self, index: int, verb: Phrase | None) -> bool:
        """Whether the noun after an "and" or a comma is a new subject, and not the next in a list."""
        noun, last = self.phrases[index], self.nouns[-1]
        if self._is_order:
            return verb is not None and verb.finite and not verb.head.imperative
        if not self.subjects:
            return noun.animate or verb is not None or at(self.phrases, index - 1).kind == Kind.COMMA
        if noun.head.text in lexicon.SUBJECT_PRONOUNS and self.verbs:
            return True
        if (
            verb
            and verb.finite
            and at(self.phrases, index - 2).kind == Kind.COMMA
            and self.nouns[0] not in self.subjects
        ):
            return True  # "behind her is a flag, and a model stands on a desk"
        if at(self.phrases, index - 2).kind not in (Kind.NOUN, Kind.COMMA):
            return bool(self.verbs)
        if verb and verb.finite and verb.head.text.endswith("s") and at(self.phrases, index - 1).kind == Kind.COMMA:
            return noun.animate or self._has_tense
        if verb and verb.finite:
            return self._has_tense or (bool(self.verbs) and noun.animate and not last.animate)
        if verb and self._has_tense and noun.animate and at(self.phrases, index - 1).kind == Kind.COMMA:
            return True
        return bool(self.verbs) and noun.animate and not last.animate and (verb is not None or self._has_tense)

    def _list_with_earlier(self, noun: Phrase, twin: Phrase | None) -> None:
        """In "a man in a hat and a woman", the woman goes with the man, and not with the hat."""
        last = self.nouns[-1]
        if twin and twin in self.subjects:
            self.subjects = [*self.subjects, noun]
            noun.parallel = True
            return
        if twin:
            last, noun.parallel, twin.parallel = twin, True, True
        if last not in self.subjects and not (noun.animate and not last.animate and self._subject_is_animate):
            last.mates = noun.mates = last.group
            noun.mates.append(noun)
            return
        if last in self.subjects:
            last.mates = noun.mates = last.group
            noun.mates.append(noun)
            if not self.verbs and self.nouns[0] not in self.subjects:  # "in the distance are trees and a hill"
                self.subjects.append(noun)
                return
        # A new list: the verbs so far are not about this noun.
        self.subjects = [*self.subjects, noun]

    @property
    def _subject_is_animate(self) -> bool:
        return any(subject.animate for subject in self.subjects) and not self._has_tense

    def _subjects_of(self, index: int) -> list[Phrase]:
        verb, before = self.phrases[index], at(self.phrases, index - 1)
        if not self.nouns:
            return self.subjects
        if before.kind == Kind.RELATIVE:
            verb.finite = False  # the main verb is still to come
            return self._antecedent(before)
        if before.kind == Kind.AND and self.verbs:
            alike = [other for other in self.verbs if other.finite] if verb.finite else self.verbs
            return alike[-1].subjects if alike else self.subjects
        if controller := self._controller(index):
            return controller
        if verb.finite:
            return self._tensed_subjects(verb, before)
        if self._is_order and verb.label == "use":
            return []
        if before.kind == Kind.NOUN or (before.kind == Kind.COMMA and verb.form == Form.PASSIVE):
            return self._participle_subjects(verb)
        if before.kind == Kind.COMMA or before.is_word(Kind.PREPOSITION, "by", "before", "after"):
            return self._depicted or self.subjects
        active = [other for other in self.verbs if other.form != Form.PASSIVE]
        return active[-1].subjects if active else self.subjects

    @property
    def _depicted(self) -> list[Phrase]:
        """The man in "a photo of a man in a hat, holding a cane"."""
        if len(self.subjects) != 1 or self.subjects[0].noun not in lexicon.DEPICTIONS or self._has_tense:
            return []
        start = self.phrases.index(self.subjects[0])
        link, noun = at(self.phrases, start + 1), at(self.phrases, start + 2)
        return noun.group if link.label == "of" and noun.kind == Kind.NOUN else []

    def _antecedent(self, relative: Phrase) -> list[Phrase]:
        """The pronoun "who" goes back to a person, and "which" or "that" to the nearest noun."""
        people = [noun for noun in self.nouns if noun.animate] if relative.label == "who" else []
        return (people or self.nouns)[-1].group

    def _controller(self, index: int) -> list[Phrase]:
        """The child in "helps a child (to) ride" and "asks a child in a hat to ride"."""
        verb = self.phrases[index]
        if self.verbs and at(self.phrases, index - 1).is_word(Kind.PREPOSITION, "to"):
            request = self.verbs[-1]
            asked = at(self.phrases, self.phrases.index(request) + 1)
            taught = at(self.phrases, index - 2).label == "how"  # "shows a child how to ride"
            if (request.label in lexicon.REQUESTS or taught) and asked.kind == Kind.NOUN:
                return asked.group
        start = index - 1 - at(self.phrases, index - 1).is_word(Kind.PREPOSITION, "to")
        governor, noun = at(self.phrases, start - 1), at(self.phrases, start)
        if (
            governor.kind == Kind.VERB
            and governor.label in lexicon.CONTROLS | lexicon.REQUESTS
            and noun.kind == Kind.NOUN
        ):
            bare = verb.head.text == verb.label or (verb.form == Form.ING and governor.label != "make")
            if bare and (noun.animate or start == index - 1):
                return noun.group
        return []

    def _tensed_subjects(self, verb: Phrase, before: Phrase) -> list[Phrase]:
        """A clause's second tensed verb has the subject that the tree gives it, if that stands right before it."""
        by_tree = before.head.dep.startswith("nsubj")
        if self._has_tense and before.kind == Kind.NOUN and (by_tree or before.animate) and before not in self.subjects:
            return before.group
        if self._has_tense and self.waiting:
            return self.waiting
        return self.subjects if self.subjects or verb.kind == Kind.BE else self.nouns[0].group

    def _participle_subjects(self, verb: Phrase) -> list[Phrase]:
        """Who holds, in "a man next to a boy holding a bat": the learnt model chooses among the nouns before."""
        nouns = candidates(self.nouns, self.subjects)
        if nouns[0].person and self._has_tense and nouns[0] not in self.subjects:
            return nouns[0].group  # "talks to a woman holding a baby"
        options = [
            Option(self._participle_features(verb, noun, rank, nouns[0]), (noun.label, verb.label, ""))
            for rank, noun in enumerate(nouns)
        ]
        noun = nouns[self.choose(options)] if len(nouns) > 1 else nouns[0]
        if noun in self.subjects and noun is not self.subjects[-1]:
            return self.subjects
        return noun.group

    def _participle_features(self, verb: Phrase, noun: Phrase, rank: int, nearest: Phrase) -> list[str]:
        role = f"{min(rank, 2)} {noun in self.subjects}"
        return [
            f"doer {role} {verb.form}",
            f"doer animate {noun.animate} {verb.form}",
            f"doer both {role} {noun.animate} {nearest.animate} {verb.form}",
            f"doer verb {verb.label} {noun.animate}",
            f"doer verb rank {verb.label} {rank == 0}",
            f"doer noun {noun.noun} {verb.form}",
            f"doer clothes {noun.noun in lexicon.CLOTHES}",
            f"doer tree {verb.head.head == noun.head.index} {verb.head.dep} {rank == 0}",
            f"doer after {role} {self.verbs[-1].label if self.verbs else ''}",
        ]


def candidates(nouns: list[Phrase], subjects: list[Phrase]) -> list[Phrase]:
    """The nouns that a later phrase can belong to, nearest first: the last of each list, and always the first noun."""
    if subjects and subjects[0] in nouns:  # and nothing before the subject: "by the wall is a dog lying on a mat"
        nouns = nouns[nouns.index(subjects[0]) :]
    if nouns[-1].parallel:
        return nouns[-1:]
    nouns = [noun for noun in nouns if not noun.absent or noun in subjects] or nouns
    lasts = [noun for noun in nouns if noun is noun.group[-1] or noun is nouns[-1]]
    return lasts[::-1] if len(lasts) <= NEAREST else [*lasts[:-NEAREST:-1], lasts[0]]
