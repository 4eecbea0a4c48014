import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_builders import InputError, SceneGraph, parse, parse_paragraph, parse_tokens
from graph_builders.language import fingerprint, lexicon, parser
from graph_builders.language.claims import find_claims

WORDS = sorted(
    lexicon.PREPOSITIONS
    | lexicon.BE
    | lexicon.RELATIVES
    | set(lexicon.PRONOUNS)
    | lexicon.word_set(
        "a the two one and , . 's ' not while then there each other top side group man dogs hat red holding holds "
        "painted seen see begins has gives can year old no neither nor add put asks than taller haired image shows 8k "
        "doesn t s perhaps color"
    )
)


def test_a_batch_gives_what_single_calls_give():
    sentences = ["a man rides a horse", "", "Two dogs run on the beach."]
    assert parse(sentences) == [parse(sentence) for sentence in sentences] == parse(iter(sentences))
    assert parse([]) == []


def test_spans_count_the_tokens_between_spaces():
    graph = parse("The  girl's teddy bear, on a bed.")
    assert [(item.text, item.span) for item in graph.objects] == [
        ("girl", (1, 2)),
        ("teddy bear", (2, 4)),
        ("bed", (6, 7)),
    ]


def test_spans_keep_the_callers_positions():
    (graph,) = parse_tokens([["", "A", "MAN", "", "'s", "dog", "eats", "", "a", "hot dog"]])
    assert [(item.label, item.span) for item in graph.objects] == [
        ("man", (2, 3)),
        ("dog", (5, 6)),
        ("hot dog", (9, 10)),
    ]


@pytest.mark.parametrize("text", ["", "  \n", "...", "running quickly", "very beautiful", "Hello!", "the of and"])
def test_no_noun_gives_an_empty_graph(text):
    assert parse(text) == SceneGraph(text=text)


def test_accents_give_one_label_however_they_are_encoded():
    assert parse("a cafe\u0301").tuples() == parse("a café").tuples() == {("café",)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: parse(["a dog", "dog " * 2000]), "sentence 2 has 8,000 characters"),
        (lambda: parse_tokens([["dog"] * 2000]), "over the limit of 5,000"),
        (lambda: parse([["a", "dog"]]), "give tokens to parse_tokens"),
        (lambda: parse(None), "give a string"),
        (lambda: parse_tokens(["a dog"]), "not a list of strings"),
        (lambda: parse_tokens([None]), "not a list of strings"),
        (lambda: parse("a dog", backend="t5"), "no parser backend 't5'"),
        (lambda: parse("a dog", processes=0), "give 1 or more"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def check(tokens, graph):
    for item in graph.objects:
        assert item.label
        assert 0 <= item.span[0] < item.span[1] <= len(tokens)
        assert len(item.attribute_positions) == len(item.attributes)
    assert all(0 <= claim.index < len(tokens) for claim in find_claims(graph))
    assert SceneGraph.from_dict(json.loads(json.dumps(graph.to_dict()))) == graph


@given(st.lists(st.text(st.characters(), max_size=40), max_size=8))
def test_random_text_parses(texts):
    for text, graph in zip(texts, parse(texts), strict=True):
        check(text.split(), graph)


@settings(max_examples=20)
@given(st.randoms(use_true_random=True))
def test_random_words_parse(random):
    sentences = [random.choices(WORDS, k=random.randint(1, 16)) for _ in range(60)]
    for tokens, graph in zip(sentences, parse_tokens(sentences), strict=True):
        check(tokens, graph)


@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_random_paragraphs_parse(random):
    texts = [" ".join(random.choices([*WORDS, *"." * 10], k=random.randint(1, 40))) for _ in range(20)]
    for text, graph in zip(texts, parse_paragraph(texts), strict=True):
        check(text.split(), graph)


def test_positions_change_neither_comparisons_nor_plain_json():
    graph = parse("a red kite flies over a hill")
    assert (graph.objects[0].attribute_positions, graph.relations[0].position) == ((1,), 3)
    plain = SceneGraph.from_dict(graph.to_dict())
    assert plain.relations[0].position is None and plain == graph and hash(plain) == hash(graph)
    for copy in (SceneGraph.from_dict(graph.to_dict(positions=True)), SceneGraph.from_networkx(graph.to_networkx())):
        assert (copy.objects[0].attribute_positions, copy.relations[0].position) == ((1,), 3)


def test_a_pronoun_after_each_other_stands_for_the_same_nouns():
    graph = parse("Two girls stand beside each other with a rope between them .")
    assert ("rope", "between", "girl") in graph.tuples() and ("each other",) not in graph.tuples()


@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_random_chains_of_pronouns_parse(random):
    parts = [
        "two boys",
        "each other",
        "one another",
        "them",
        "it",
        "him",
        "their dog",
        "his hat",
        "with",
        "on",
        "and",
        "of",
        "face",
        "a group of",
        "who",
    ]
    sentences = [" ".join(random.choices(parts, k=random.randint(2, 9))).split() for _ in range(200)]
    for tokens, graph in zip(sentences, parse_tokens(sentences), strict=True):
        check(tokens, graph)


def test_processes_give_the_same_graphs_in_order(monkeypatch):
    monkeypatch.setattr(parser, "_CHUNK", 2)
    sentences = ["a man rides a horse", "two dogs run", "a red kite", "a cup on a desk"]
    assert parse(sentences, processes=2) == parse(sentences)


def test_the_sng_backend():
    pytest.importorskip("sng_parser")
    assert ("woman", "play", "piano") in parse("A woman is playing the piano.", backend="sng").tuples()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sng_parser", None)
    parser.load_sng.cache_clear()
    with pytest.raises(InputError, match=r"rgl-scenegraph\[sng\]"):
        parse("a dog", backend="sng")


def test_the_import_and_the_fingerprint_are_light():
    program = (
        "import sys, graph_builders; graph_builders.language.fingerprint();"
        "print([name for name in ('spacy', 'torch', 'networkx', 'sklearn') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_the_fingerprint_follows_the_weights(monkeypatch, tmp_path):
    before = fingerprint()
    (tmp_path / "weights.json").write_text("{}")
    monkeypatch.setattr(parser, "WEIGHTS", tmp_path / "weights.json")
    assert fingerprint() != before


def test_factual_dev(shared):
    pytest.importorskip("nltk")
    from benchmarks.parser_accuracy import factual_f1

    assert factual_f1(shared / "data/factual/dev.csv", "rules") >= 0.865


def test_activitynet_object_words_are_heads(shared):
    path = shared / "data/activitynet/anet_entities_cleaned_class_thresh50_test_skeleton.json"
    videos = list(json.loads(path.read_text(encoding="utf-8"))["annotations"].values())[:300]
    segments = [segment for video in videos for segment in video["segments"].values()]
    found = [
        any(item.span[0] <= position < item.span[1] for item in graph.objects)
        for segment, graph in zip(segments, parse_tokens(segment["tokens"] for segment in segments), strict=True)
        for box in segment["process_idx"]
        for position in box
    ]
    assert sum(found) / len(found) >= 0.97
