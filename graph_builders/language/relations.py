"""Relations, and the attributes that verbs and copulas give."""

from collections.abc import Iterator

from graph_builders.language import lexicon
from graph_builders.language.clauses import candidates
from graph_builders.language.learnt import Chooser, Option
from graph_builders.language.phrases import Attribute, Form, Link, Phrase, at
from graph_builders.language.words import Kind, Word

_DESTINATIONS = lexicon.VERBAL_PREPOSITIONS - {"with"} | {"over"}


def find_links(phrases: list[Phrase], choose: Chooser) -> list[Link]:
    """All the relations. What is said of a noun alone ("is red", "smiles") is added to its attributes."""
    links: list[Link] = []
    for index, phrase in enumerate(phrases):
        if phrase.kind == Kind.NOUN:
            links += _possessions(phrase)
        elif phrase.kind == Kind.VERB:
            links += _verb_links(phrases, index)
        elif phrase.kind == Kind.BE:
            links += _copula_links(phrases, index)
        elif phrase.kind == Kind.MODIFIER:
            _describe(phrases, index)
        elif phrase.kind == Kind.PREPOSITION and not _follows_verb(phrases, index):
            if at(phrases, index + 1).kind == Kind.NOUN:
                links += _preposition_links(phrases, index, links[-1].predicate if links else "", choose)
            else:
                _complete_with(phrases, index, links)
    return links


def _possessions(noun: Phrase) -> Iterator[Link]:
    """Owners have: "the dog's collar", "his hat"."""
    while noun.owner:
        yield Link([noun.owner], "have", [noun], noun.genitive or noun.owner.head)
        noun = noun.owner


def _prepositions(phrases: list[Phrase], start: int) -> tuple[list[str], Phrase]:
    """The run of prepositions and particles from `start`, and the phrase after it."""
    end = start
    while at(phrases, end).kind == Kind.PREPOSITION:
        end += 1
    return [phrase.label for phrase in phrases[start:end]], at(phrases, end)


def _follows_verb(phrases: list[Phrase], index: int) -> bool:
    while at(phrases, index).kind == Kind.PREPOSITION:
        index -= 1
    before = at(phrases, index)
    return before.kind == Kind.VERB or (before.kind == Kind.BE and bool(before.subjects))


def _name(verb: Phrase, *rest: str) -> str:
    words = [verb.label, *rest] if verb.kind == Kind.VERB or not rest else rest
    return " ".join(["not", *words] if verb.negated else words)


def verb_link(verb: Phrase, preposition: str, objects: list[Phrase]) -> Link:
    """A verb with a preposition. Passives turn round: "painted by a boy", "covered in snow"."""
    if verb.form == Form.PASSIVE:
        by_agent = preposition == "by" and (verb.label not in lexicon.PLACINGS or objects[0].animate)
        if by_agent or (verb.label in lexicon.SPREADS and preposition in ("with", "in")):
            return Link(objects, _name(verb), verb.subjects, verb.head)
    if verb.label in lexicon.WEARS and preposition == "in":
        return Link(verb.subjects, "not " * verb.negated + "wear", objects, verb.head)
    if verb.label == "make" and preposition == "out of":
        preposition = "of"
    if verb.label in lexicon.LINKING and preposition.endswith(" than"):  # "looks bigger than"
        return Link(verb.subjects, "not " * verb.negated + preposition, objects, verb.head)
    return Link(verb.subjects, _name(verb, preposition), objects, verb.head)


def _verb_links(phrases: list[Phrase], index: int) -> Iterator[Link]:
    verb = phrases[index]
    prepositions, target = _prepositions(phrases, index + 1)
    if target.kind == Kind.NOUN and prepositions:
        # Of "sits down on a bench", the last preposition is the one that places the sitter.
        yield verb_link(verb, prepositions[-1], target.group)
    elif target.kind == Kind.NOUN:
        yield from _object_links(phrases, index)
    elif verb.gap:
        stranded = prepositions[-1:] if target.kind != Kind.VERB else []  # "the bench that he sits on"
        yield Link(verb.subjects, _name(verb, *stranded), verb.gap, verb.head)
    elif not prepositions and (shared := _shared_object(phrases, index)):
        yield Link(verb.subjects, _name(verb), shared, verb.head)
    elif target.kind != Kind.MODIFIER or verb.label not in lexicon.LINKING:
        state = verb.head.text if verb.form == Form.PASSIVE else verb.label
        particles = [word for word in prepositions[:1] if word in ("up", "down", "out", "off")]
        for subject in verb.subjects:
            subject.attributes.append(Attribute(" ".join(["not"] * verb.negated + [state, *particles]), verb.head))


def _object_links(phrases: list[Phrase], index: int) -> Iterator[Link]:
    """A direct object, with a particle after it ("picks the ball up") or a second object ("gives a dog a bone")."""
    verb, objects = phrases[index], phrases[index + 1].group
    after, later = at(phrases, index + 2), at(phrases, index + 3)
    particle = after.is_word(Kind.PREPOSITION, *lexicon.PARTICLES) and later.kind != Kind.NOUN
    if particle and verb.label != "have":
        yield Link(verb.subjects, _name(verb, after.label), objects, verb.head)
    elif after.kind == Kind.NOUN and after.clause is verb.clause and verb.label in lexicon.GIVES:
        yield Link(verb.subjects, _name(verb), after.group, verb.head)
        yield Link(verb.subjects, _name(verb, "to"), objects, verb.head)
    else:
        yield Link(verb.subjects, _name(verb), objects, verb.head)


def _shared_object(phrases: list[Phrase], index: int) -> list[Phrase]:
    """The car in "washes and dries a car"."""
    verb, join, other, noun = (at(phrases, index + step) for step in range(4))
    shares = join.kind == Kind.AND and other.kind == Kind.VERB and noun.kind == Kind.NOUN
    return noun.group if shares and verb.label not in lexicon.INTRANSITIVE and verb.form == other.form else []


def _copula_links(phrases: list[Phrase], index: int) -> Iterator[Link]:
    """What follows "be": "is on the table", "is a chef"."""
    copula = phrases[index]
    prepositions, target = _prepositions(phrases, index + 1)
    objects = target.group if target.kind == Kind.NOUN else copula.gap
    if objects and objects[0] not in copula.subjects and copula.subjects:
        yield Link(copula.subjects, _name(copula, *prepositions[-1:]), objects, phrases[index + len(prepositions)].head)
    elif prepositions and not objects and target.kind != Kind.VERB:
        for subject in copula.subjects:  # "the lamp is on"
            subject.attributes.append(Attribute(_name(copula, prepositions[0]), phrases[index + 1].head))


def _describe(phrases: list[Phrase], index: int) -> None:
    """Adjectives away from their noun: "the water is cold", "the sky looks grey", "with its mouth open"."""
    before = at(phrases, index - 1)
    if before.kind in (Kind.AND, Kind.COMMA):
        earlier = (phrase for phrase in reversed(phrases[:index]) if phrase.kind in (Kind.BE, Kind.NOUN))
        before = next(earlier, before)
    if before.kind == Kind.BE or (before.kind == Kind.VERB and before.label in lexicon.LINKING | {"stand"}):
        nouns = before.subjects
    else:
        nouns = [before] if before.kind == Kind.NOUN else []
    for noun in nouns:
        noun.attributes += [
            Attribute("not " * before.negated + label, word) for label, word in phrases[index].attributes
        ]


def _preposition_links(phrases: list[Phrase], index: int, previous: str, choose: Chooser) -> Iterator[Link]:
    """A preposition that could belong to several things: the learnt model chooses among the readings."""
    preposition, target = phrases[index], at(phrases, index + 1)
    nouns = preposition.nouns_before
    fronted = preposition.subjects and preposition.subjects[0].head.index > preposition.head.index
    if not nouns or (
        fronted
        and preposition.label not in ("of", "with")
        and not (nouns[-1].animate and at(phrases, index - 1) is nouns[-1])
    ):
        yield Link(
            preposition.subjects, preposition.label, target.group, preposition.head
        )  # "in a kitchen, a man cooks"
        return
    if placed := _ordered_objects(phrases, index):
        if preposition.label != "until" and target.noun not in lexicon.DURATIONS:
            yield Link(placed, preposition.label, target.group, preposition.head)
        return
    readings = list(
        _of_readings(nouns[-1], preposition.head, target)
        if preposition.label == "of"
        else _readings(phrases, index, nouns)
    )
    options = [
        Option(
            _features(how, host, preposition, target, previous),
            (link.subjects[-1].label, link.predicate, (link.objects[0].referent or link.objects)[0].label),
        )
        for how, host, link in readings
    ]
    if readings:
        yield readings[choose(options) if len(options) > 1 else 0][2]


def _ordered_objects(phrases: list[Phrase], index: int) -> list[Phrase]:
    """The rice in "pour the rice from the bag into a pot": an instruction says where its verb's object goes."""
    preposition = phrases[index]
    if preposition.label not in _DESTINATIONS:
        return []
    verb = next((phrase for phrase in reversed(phrases[:index]) if phrase.kind in (Kind.VERB, Kind.BE)), None)
    return preposition.clause[0].group if verb and verb.head.imperative and verb.clause is preposition.clause else []


def _complete_with(phrases: list[Phrase], index: int, links: list[Link]) -> None:
    """A last preposition says what "with" meant: "a man with a hat on", "a cake with a candle on top"."""
    if links and links[-1].predicate in ("with", "have") and at(phrases, index - 1) in links[-1].objects:
        holders, _, held, _ = links[-1]
        if phrases[index].label == "on" and all(holder.animate for holder in holders):
            links[-1] = Link(holders, "wear", held, phrases[index].head)
        elif phrases[index].label in ("on top of", "inside", "in front of", "under"):
            links[-1] = Link(held, phrases[index].label, holders, phrases[index].head)


_Reading = tuple[str, Phrase, Link]


def _of_readings(noun: Phrase, of: Word, target: Phrase) -> Iterator[_Reading]:
    """The senses of "of": "the tail of a dog", "a cup of tea", "a plate of food"."""
    if noun.noun in lexicon.DEPICTIONS or noun.noun in lexicon.PEOPLE:
        yield "plain", noun, Link(noun.group, "of", target.group, of)
        return
    if noun.noun not in lexicon.CONTAINERS:
        yield "part", noun, Link(target.group, "have", [noun] if noun.determiner else noun.group, of)
    yield "holder", noun, Link([noun], "have", target.group, of)
    yield "inside", noun, Link(target.group, "in", [noun], of)
    yield "upon", noun, Link(target.group, "on", [noun], of)


def _readings(phrases: list[Phrase], index: int, nouns: list[Phrase]) -> Iterator[_Reading]:
    preposition, target = phrases[index], phrases[index + 1]
    verb = _last_verb(phrases, index)
    transitive = verb is not None and phrases[phrases.index(verb) + 1].kind == Kind.NOUN
    handled = verb is not None and transitive and verb.label != "wear"  # "puts a hat on a table"
    if verb:
        yield f"verb {transitive}", verb, verb_link(verb, preposition.label, target.group)
        if _belongs_to_verb(preposition, verb, transitive):
            return
    for rank, noun in enumerate(candidates(nouns, preposition.subjects)):
        if noun in target.referent or (target.owner and noun in target.owner.referent and rank > 0):
            continue
        if verb and noun in verb.subjects and preposition.label in lexicon.VERBAL_PREPOSITIONS:
            continue  # "jumps into a pool" is never just "into"
        on_wearer = preposition.label == "with" or target.owner or _is_worn(target, nouns)
        if _is_worn(noun, nouns) and not on_wearer and not handled:
            continue  # "a man in a hat on a bench"
        if handled and noun.person and preposition.label == "in" and target.noun in lexicon.CONTAINERS:
            continue  # "a woman cooks rice in a pot"
        wears = preposition.label == "in" and noun.animate and target.noun in lexicon.CLOTHES
        how = f"noun {min(rank, 2)} {noun in preposition.subjects}"
        yield (
            how,
            noun,
            Link(
                [noun] if noun.parallel else noun.group,
                "wear" if wears else preposition.label,
                target.group,
                preposition.head,
            ),
        )


def _is_worn(noun: Phrase, nouns: list[Phrase]) -> bool:
    return (noun.noun in lexicon.CLOTHES or noun.noun == "hair") and nouns[0].person


def _last_verb(phrases: list[Phrase], index: int) -> Phrase | None:
    verb = next((phrase for phrase in reversed(phrases[:index]) if phrase.kind in (Kind.VERB, Kind.BE)), None)
    if verb and verb.clause is phrases[index].clause and verb.subjects and verb.label not in ("have", "be"):
        return verb
    return None


def _belongs_to_verb(preposition: Phrase, verb: Phrase, transitive: bool) -> bool:
    """In "ties a braid with a band" and "jumps from a board into the sea", spaCy's tree is to be trusted."""
    if preposition.head.head != verb.head.index or verb.label in ("wear", "hold"):
        return False
    return preposition.label in (lexicon.PURPOSES if transitive else lexicon.VERBAL_PREPOSITIONS) and verb.finite


def _features(how: str, host: Phrase, preposition: Phrase, target: Phrase, previous: str) -> list[str]:
    word, kind = preposition.label, how.partition(" ")[0]
    if word == "of":
        return [
            f"of {how}",
            f"of {how} first {host.noun}",
            f"of {how} second {target.noun}",
            f"of {how} {target.determiner} {target.animate}",
        ]
    return [
        f"host {how}",
        f"host {how} {word}",
        f"host {how} after {previous}",
        f"host {how} after {previous.rpartition(' ')[2]} {word}",
        f"host {how} tree {preposition.head.head == host.head.index}",
        f"host {how} animate {host.animate} {target.animate}",
        f"host {how} target {target.noun}",
        f"host {kind} {host.noun}",
        f"host {kind} {host.noun} {word}",
        f"host animate {host.animate} {word} {target.noun}",
        f"host clothes {host.noun in lexicon.CLOTHES} {word} {target.noun in lexicon.CLOTHES}",
        f"host owned {how} {target.owner is not None}",
        f"host pair {host.noun} {target.noun}",
    ]
