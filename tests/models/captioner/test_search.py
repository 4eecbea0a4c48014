from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rgl.core.batch import END, UNKNOWN
from rgl.core.errors import InputError
from rgl.data.batch.collator import Example
from rgl.data.records import Sentence
from rgl.inference.examples import by_segment
from rgl.inference.writers.writer import writer_search
from rgl.models.captioner import search
from rgl.models.captioner.config import SearchConfig
from tests import synthetic

SEARCHES = [SearchConfig(max_words=6), SearchConfig(max_words=6, beam=3, length_penalty=1, block_repeats=2)]
MODELS = [(), ("model.graph.attend=nodes",), ("model.graph.kind=none", "model.context=false")]


def with_sentences(example, sentences):
    """`sentences` has a list of word lists for each segment."""
    segments = [
        replace(segment, sentences=tuple(Sentence(" ".join(words), tuple(words)) for words in written))
        for segment, written in zip(example.video.segments, sentences, strict=True)
    ]
    return Example(replace(example.video, segments=tuple(segments)), example.features)


def assert_same(first, second):
    assert first.words == second.words
    np.testing.assert_allclose(first.attention, second.attention, atol=1e-3)
    np.testing.assert_allclose(first.selection, second.selection, atol=1e-3)


@pytest.mark.parametrize("config", SEARCHES)
@pytest.mark.parametrize("overrides", MODELS)
def test_batch_mates_change_nothing(overrides, config):
    captioner, examples = synthetic.captioner(*overrides), synthetic.examples()
    together, read = captioner.write(examples, config), captioner.read(examples)
    assert len({tuple(caption.words) for paragraph in together for caption in paragraph}) > 1
    for place, example in enumerate(examples):
        for alone, among in zip(captioner.write([example], config)[0], together[place], strict=True):
            assert_same(alone, among)
        for (_, segment, k), alone in captioner.read([example]).items():
            assert_same(alone, read[place, segment, k])


@pytest.mark.parametrize("config", SEARCHES)
def test_other_references_change_no_written_sentence(config):
    captioner, example, other = synthetic.captioner(), synthetic.example(0), synthetic.example(5, sentences=2)
    swapped = Example(replace(other.video, id=example.video.id), example.features, other.language)
    for first, second in zip(*(captioner.write([video], config)[0] for video in (example, swapped)), strict=True):
        assert_same(first, second)


def test_a_sentence_that_is_fed_brings_its_words_and_not_its_graph():
    captioner, example = synthetic.captioner(), synthetic.example(0)
    swapped = replace(example, language=synthetic.example(5).language)
    assert_same(captioner.read([example])[0, 1, 0], captioner.read([swapped])[0, 1, 0])


def test_the_oracle_does_read_the_graph():
    captioner, example = synthetic.captioner("model.graph.kind=oracle"), synthetic.example(0)
    swapped = replace(example, language=synthetic.example(5).language)
    first, second = (captioner.read([video])[0, 0, 0].attention for video in (example, swapped))
    assert not np.allclose(first, second, atol=1e-3)


@pytest.mark.parametrize("config", SEARCHES)
def test_the_context_of_a_written_sentence_is_the_models_own_paragraph(config):
    captioner, example = synthetic.captioner(), synthetic.example(0, segments=3)
    written = captioner.write([example], config)[0]
    fed = captioner.read([with_sentences(example, [[caption.words] for caption in written])])
    for rank, caption in enumerate(written):
        assert_same(caption, fed[0, rank, 0])


@pytest.mark.parametrize(("context", "matters"), [("true", True), ("false", False)])
def test_the_previous_sentence_matters_only_with_the_context_lstm(context, matters):
    captioner, example = synthetic.captioner(f"model.context={context}"), synthetic.example(0)
    first, second = (
        captioner.read([with_sentences(example, [[before], [["a", "dog"]]])])[0, 1, 0].attention
        for before in (["a", "man", "runs"], ["red", "ball"])
    )
    assert np.allclose(first, second, atol=1e-5) != matters


@pytest.mark.parametrize("penalty", [0, 1])
def test_a_beam_wide_enough_finds_the_best_sentence(penalty):
    captioner, example = synthetic.captioner(), synthetic.example(3, segments=1)
    candidates = [list(words) for length in (1, 2, 3) for words in product(synthetic.WORDS, repeat=length)]
    candidates = [words for words in candidates if words[-1] not in ("a", "with")]
    fed = captioner.read([with_sentences(example, [candidates])]).values()
    best = max(fed, key=lambda caption: caption.log_probability * (len(caption.words) + 1) ** (1 - penalty))
    found = captioner.write([example], SearchConfig(beam=1000, max_words=3, length_penalty=penalty))
    assert found[0][0].words == best.words


@pytest.mark.parametrize("beam", [1, 3])
def test_blocked_repeats_do_not_recur_in_a_paragraph(beam):
    captioner, example = synthetic.captioner("model.context=false"), synthetic.example(0, segments=4)

    captioner.model.decoder.output.bias.data[0] -= 3

    def pairs(block):
        (paragraph,) = captioner.write(
            [example], SearchConfig(beam=beam, max_words=5, length_penalty=3, block_repeats=block)
        )
        return [pair for caption in paragraph for pair in zip(caption.words, caption.words[1:], strict=False)]

    assert len(set(pairs(0))) < len(pairs(0))
    assert len(set(pairs(2))) == len(pairs(2)) > 8


@pytest.mark.parametrize("context", ["true", "false"])
def test_a_model_that_never_saw_a_paragraph_blocks_repeats_only_within_a_sentence(context):
    captioner, example = synthetic.captioner(f"model.context={context}"), synthetic.example(0, segments=4)
    captioner.model.decoder.output.bias.data[0] -= 3
    config = SearchConfig(max_words=5, block_repeats=2)
    alone = [captioner.write([part], config)[0][0].words for part in by_segment(example)]
    assert [caption.words for caption in captioner.write([example], config)[0]] != alone
    captioner.learnt_context = False
    assert [caption.words for caption in captioner.write([example], config)[0]] == alone


def sentence(shares, max_words=1, **settings):
    """What a decoder that knows only the words' shares of the text writes."""
    captioner = synthetic.captioner()
    output = captioner.model.decoder.output
    output.weight.data.zero_()
    output.bias.data.fill_(-30)[captioner.vocabulary.encode(shares)] = torch.tensor(list(shares.values())).log()
    output.bias.data[END] = -1 if max_words == 1 else -20
    others = [word for word in synthetic.WORDS if word not in shares] + settings.pop("avoid", [])
    config = SearchConfig(max_words=max_words, avoid=others, **settings)
    return " ".join(captioner.write([synthetic.example(0, segments=1)], config)[0][0].words)


@pytest.mark.parametrize("beam", [1, 3])
def test_specificity_favours_rare_words_and_leaves_common_ones_in_their_order(beam):
    # "dog" gains log 10 for each unit, and is log 20 behind: it leads from 1.3.
    shares = {"man": 0.02, "dog": 0.001}
    assert [sentence(shares, beam=beam, specificity=share) for share in (0, 1.2, 1.4)] == ["man", "man", "dog"]
    assert sentence({"man": 0.2, "dog": 0.02}, beam=beam, specificity=5) == "man"


@pytest.mark.parametrize("beam", [1, 3])
def test_a_word_that_specificity_favours_is_said_once_and_a_common_one_freely(beam):
    said = sentence({"man": 0.02, "dog": 0.001}, max_words=3, beam=beam, specificity=3, length_penalty=2)
    assert sorted(said.split()) == ["dog", "man", "man"]


@pytest.mark.parametrize("beam", [1, 3])
def test_avoided_words_are_not_written_in_whatever_case_they_are_given(beam):
    assert sentence({"man": 0.5, "dog": 1e-6}, beam=beam, avoid=["Man", "zebra"]) == "dog"


def test_a_pretrained_writer_refuses_the_settings_that_it_would_ignore():
    with pytest.raises(InputError, match="is for runs"):
        writer_search(["search.avoid=[there]"])


@pytest.mark.parametrize("beam", [1, 3])
def test_sentences_are_not_empty_unknown_or_left_dangling(beam):
    captioner = synthetic.captioner()
    bias, (article,) = captioner.model.decoder.output.bias.data, captioner.vocabulary.encode(["a"])
    bias[0], bias[UNKNOWN], bias[article] = 60, 50, 40
    (caption,) = captioner.write([synthetic.example(0, segments=1)], SearchConfig(beam=beam, block_repeats=2))[0]
    assert caption.words and "<unknown>" not in caption.words and caption.words[-1] != "a"


@pytest.mark.parametrize("config", SEARCHES)
def test_no_search_reads_a_value_on_the_host(monkeypatch, config):
    """On a GPU each such read would wait for the device. Only the CPU's early stop makes one."""
    calls = []

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            calls.append(function.__name__.split(".")[0])
            return function(*arguments, **(options or {}))

    monkeypatch.setattr(search, "_all_on_cpu", lambda flags: False)
    captioner = synthetic.captioner()
    batch = captioner.collator.for_writing([synthetic.example(0, segments=1)])
    with torch.no_grad():
        encoded = captioner.model.encode(batch)
        with Watching():
            captioner.model.write(encoded, batch.order, config, captioner.dangling)
    assert calls.count("tanh_") >= 3 * config.max_words
    assert "_local_scalar_dense" not in calls and calls.count("nonzero") <= 1
