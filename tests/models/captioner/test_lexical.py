import pytest
import torch

from rgl.core.batch import END, UNKNOWN
from rgl.models.captioner.config import SearchConfig
from rgl.models.captioner.lexical import ConceptHead, DetectorWords
from rgl.models.captioner.search import Rules
from rgl.training.captioner.objectives import Likelihood
from tests import synthetic


def read(captioner):
    batch = captioner.collator.for_reading(synthetic.examples())
    encoded = captioner.model.encode(batch)
    return batch, encoded, captioner.model.read(encoded, batch)


def test_the_concept_loss_counts_each_uncommon_word_under_its_own_segment():
    head, summary = ConceptHead(3, 5), torch.randn(2, 3)
    head.fit(torch.tensor([0.001, 0.001, 0.99, 0.004, 0.004]))
    log_shares = head.output(summary).log_softmax(-1)
    found = head(summary, torch.tensor([1, 0]), torch.tensor([[3, 2, 3, END], [UNKNOWN, 4, END, END]]))
    torch.testing.assert_close(found, -(2 * log_shares[1, 3] + log_shares[0, 4]))


def test_detector_words_are_scaled_to_vary_by_one_and_favour_the_word_that_fits():
    torch.manual_seed(0)
    module, words, regions = DetectorWords(3, 9, 64), torch.randn(9, 64) + 5, torch.randn(50, 64) + 5
    module.fit(words, regions)
    assert ((regions - module.centre) @ module.vectors.T).std().item() == pytest.approx(1)
    found = module(torch.randn(7, 3), words[2:])
    assert found.argmax(1).tolist() == list(range(2, 9)) and not found[:, [END, UNKNOWN]].any()


def test_each_words_logit_gains_the_detectors_score_of_the_attended_regions():
    captioner = synthetic.captioner("model.detector_words=true")
    decoder, head = captioner.model.decoder, captioner.model.region_encoder.classifier.head.state_dict()
    batch, _, trace = read(captioner)
    words, features = decoder.detector_words, batch.visual.features.split(batch.visual.regions.sizes)
    for row, segment in enumerate(batch.order.segments.tolist()):
        embedded = [head["embed_weight"] @ region + head["embed_bias"] for region in features[segment]]
        fits = torch.stack([words.vectors @ (region / region.norm() - words.centre) for region in embedded])
        for step in range(batch.words.steps[row]):
            h2, weights = trace.outputs[row, step, :12], trace.attention[row, step, : len(fits)].softmax(0)
            expected = decoder.output(h2) + words.gate(h2).sigmoid() * words.trust * (weights @ fits)
            torch.testing.assert_close(decoder.logits(trace.outputs[row, step]), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("beam", [1, 3])
def test_searches_use_the_detectors_words_whatever_the_batch_mates(beam):
    captioner, examples = synthetic.captioner("model.detector_words=true"), synthetic.examples()

    def written(some):
        return [
            [caption.words for caption in paragraph]
            for paragraph in captioner.write(some, SearchConfig(beam=beam, max_words=6))
        ]

    together = written(examples)
    assert together == [written([example])[0] for example in examples]
    captioner.model.decoder.detector_words.trust.data.zero_()
    assert written(examples) != together


@pytest.mark.parametrize("positives", ["each", "any"])
def test_class_weights_scale_their_own_words_in_both_localisation_losses(positives):
    captioner = synthetic.captioner(f"loss.positives={positives}")
    batch, objective = captioner.collator.for_reading(synthetic.examples()), Likelihood(captioner, captioner.config)

    def losses(weights):
        objective.class_weights = weights
        found = objective(batch)
        return torch.stack([found["attention"], found["grounding"]])

    by_class = torch.stack([losses(one) for one in torch.eye(3)])
    assert (by_class > 0).all()
    torch.testing.assert_close(by_class.sum(0), losses(None))
    torch.testing.assert_close(losses(torch.tensor([2.0, 0, 1])), 2 * by_class[0] + by_class[2])


def test_sentences_are_drawn_with_the_probabilities_that_the_policy_loss_gives_them():
    """The likeliest words are those that the rules forbid: the unknown word, an end at once, and an end after "a"."""
    captioner, example = synthetic.captioner(), synthetic.example(0, segments=1)
    model, batch = captioner.model, captioner.collator.for_writing([example] * 1500)
    model.decoder.output.bias.data[[END, UNKNOWN, *captioner.vocabulary.encode(["a"])]] = torch.tensor([3.0, 3, 2])
    torch.manual_seed(0)
    rules = Rules(SearchConfig(max_words=2), captioner.dangling)
    trace = model.write(model.encode(batch), batch.order, rules.config, rules.dangling, temperature=0.5)
    steps = ((trace.ids != END).sum(1) + 1).tolist()
    _, which, counts = trace.ids.unique(dim=0, return_inverse=True, return_counts=True)
    assert set(steps) == {2, 3}

    def error(**options):
        return (counts[which] / len(which) - (-model.word_losses(trace, steps, **options).sum(1)).exp()).abs().max()

    assert error(rules=rules, temperature=0.5) < 0.03
    assert error(rules=rules) > 0.06 and error(temperature=0.5) > 0.06
