"""A loss from outside the package."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import rgl
from rgl.evaluation import evaluate
from rgl.training import Loss, train
from rgl.training.captioner.objectives import BatchPiece, Likelihood
from tests import synthetic

STORE, RUN = (Path(__file__).parents[1] / "fixtures" / name for name in ("store-v1", "run-v1"))


def entropy(forward):
    log_weights = forward.attention[forward.mask].log_softmax(-1)
    return -(log_weights.exp() * log_weights).sum()


def tune(out, *overrides, init=RUN, epochs=1, **options):
    overrides = ["train={log_every: 1, lr: 0.01}", "search.max_words=2", *overrides]
    train("visual-mapping", None, STORE, out, init=init, epochs=epochs, overrides=overrides, **options)
    return [line for line in map(json.loads, (out / "log.jsonl").read_text().splitlines()) if line["split"] == "train"]


def test_the_tensors_that_a_loss_reads_give_the_built_in_losses():
    def sentence(forward):
        assert forward.hidden.shape == (*forward.words.shape, 12)
        assert forward.class_logits.shape == (len(forward.words), forward.attention.shape[2], len(synthetic.CLASSES))
        return torch.nn.functional.cross_entropy(
            forward.logits[forward.mask], forward.words[forward.mask], reduction="sum"
        )

    captioner = synthetic.captioner()
    batch = captioner.collator.for_reading(synthetic.examples())
    objective = Likelihood(captioner, captioner.config, custom={"mine": Loss(sentence, 2, per="sentences")})
    means = objective.means(BatchPiece(batch, batch.counts))
    torch.testing.assert_close(means["mine"] * 10, means["sentence"] * batch.counts["words"])


def test_a_custom_loss_is_logged_weighted_and_minimised(tmp_path):
    losses = {"entropy": Loss(entropy, weight=1e-9)}
    idle = tune(tmp_path / "idle", epochs=4, losses=losses)
    active = tune(tmp_path / "active", "loss.custom.entropy=3", epochs=4, losses=losses)
    assert active[0]["loss"] == pytest.approx(idle[0]["loss"] + 3 * idle[0]["entropy"])
    assert active[-1]["entropy"] < 0.7 * idle[-1]["entropy"]


def test_a_custom_loss_takes_the_same_step_however_the_batch_is_split(tmp_path):
    losses = {"entropy": Loss(entropy, per="sentences")}
    whole, split = (tune(tmp_path / passes, f"train.accumulate={passes}", epochs=2, losses=losses) for passes in "12")
    assert [line["entropy"] for line in split] == pytest.approx([line["entropy"] for line in whole], rel=1e-4)


def test_a_run_needs_its_custom_loss_only_to_resume(tmp_path, capsys):
    run, losses = tmp_path / "run", {"entropy": Loss(entropy, weight=0.5)}
    tune(run, losses=losses)
    assert "entropy: 0.5" in (run / "config.yaml").read_text() and "Grd" in evaluate(run, STORE, "val")
    assert "entropy" not in tune(tmp_path / "next", init=run)[0]
    assert "custom loss entropy, which is left out" in capsys.readouterr().err
    weights = load_file(run / "model.safetensors")
    assert weights.keys() == load_file(RUN / "model.safetensors").keys()
    with pytest.raises(rgl.InputError, match=r"was begun with loss\.custom\.entropy=0\.5, not 0"):
        tune(run, epochs=2, resume=True)
    assert len(tune(run, epochs=2, resume=True, losses=losses)) == 2


@pytest.mark.parametrize(
    ("overrides", "losses", "message"),
    [
        (["loss.custom.entropy=1"], {}, r"loss\.custom\.entropy is set, but no loss has that name"),
        ([], {"attention": Loss(entropy)}, "cannot be named 'attention'"),
        ([], {"step": Loss(entropy)}, "cannot be named 'step'"),
        ([], {"entropy": Loss(entropy, float("nan"))}, r"loss\.custom\.entropy is nan"),
        ([], {"entropy": Loss(lambda forward: forward.attention)}, "entropy did not return a scalar"),
    ],
)
def test_a_wrong_loss_is_refused(tmp_path, overrides, losses, message):
    with pytest.raises(rgl.InputError, match=message):
        tune(tmp_path, *overrides, losses=losses)


def test_an_unknown_count_is_refused():
    with pytest.raises(rgl.InputError, match="choose from words, sentences"):
        Loss(entropy, per="photos")
