import pytest

from rgl.core.config import load_config, presets
from rgl.core.errors import InputError
from rgl.core.files import read_json, read_text
from rgl.training.captioner.config import Config


@pytest.mark.parametrize(
    ("preset", "attention", "grounding", "classification", "layers", "lr", "batch"),
    [
        ("gvd", 0.05, 0, 0.1, 2, 5e-4, 240),
        ("gvd-flickr", 0.1, 0.1, 1, 2, 5e-4, 240),
        ("gvd-unsupervised", 0, 0, 0, 0, 5e-4, 240),
        ("rgl", 0.1, 0.1, 0.1, 2, 1.25e-4, 64),
    ],
)
def test_presets_have_the_papers_settings(preset, attention, grounding, classification, layers, lr, batch):
    config = load_config(Config, preset)
    loss, train = config.loss, config.train
    assert (loss.attention, loss.grounding, loss.classification) == (attention, grounding, classification)
    assert (config.model.regions.layers, train.lr, train.batch_size, train.epochs) == (layers, lr, batch, 40)


def test_gvds_rate_falls_by_a_fifth_every_three_epochs():
    schedule = load_config(Config, "gvd").schedule("captioning")
    assert [schedule.share(epoch) for epoch in (0.1, 2.9, 3.1, 6.5)] == pytest.approx([1, 1, 0.8, 0.64])


def test_the_defaults_are_the_rgl_preset_and_no_two_presets_are_the_same():
    assert load_config(Config, "rgl") == Config()
    assert len({load_config(Config, name).model_dump_json() for name in presets()}) == len(presets()) > 12


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_extends_a_preset_and_set_goes_on_top(tmp_path, encoding):
    (tmp_path / "gvd.yaml").write_bytes("# café\r\nextends: gvd\r\ntrain:\r\n  lr: 1e-4\r\n".encode(encoding))
    config = load_config(Config, tmp_path / "gvd.yaml", ["loss.grounding=5e-1", "model.regions.per_frame=null"])
    assert (config.train.lr, config.train.batch_size, config.loss.grounding) == (1e-4, 240, 0.5)
    assert read_text(tmp_path / "gvd.yaml").startswith("# café\n")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epocs=3", "unknown key train.epocs; did you mean train.epochs?"),
        ("hidden=3", "did you mean model.hidden?"),
        ("train.lr=fast", "train.lr is 'fast'"),
        ("train.lr=.nan", "finite"),
        ("train.epochs=0", "greater than 0"),
        ("model.hidden=1022", "multiple of regions.heads"),
        ("train.lr", "write it as key=value"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(InputError) as error:
        load_config(Config, "rgl", [override])
    assert message in str(error.value) and "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {lr: 1}\ntrain: {epochs: 2}", "line 2: train is given twice"),
        ("train:\n\tlr: 1", "line 2"),
        ("", "is not a config"),
        ("extends: other.yaml", "extends itself"),
        ("extends: rgl-smal", "did you mean the preset rgl-small?"),
        ("train: " + "[" * 5000, "is not plain YAML"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    (tmp_path / "other.yaml").write_text("extends: mine.yaml")
    with pytest.raises(InputError, match=message):
        load_config(Config, tmp_path / "mine.yaml")


def test_json_lines_are_a_list_and_a_key_given_twice_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text('{"a": 1}\n\n{"a": 2}\n')
    assert read_json(path) == [{"a": 1}, {"a": 2}]
    path.write_text('{"a": 1, "a": 2}')
    with pytest.raises(InputError, match="'a' twice"):
        read_json(path)
