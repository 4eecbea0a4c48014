import json
import random
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from graph_builders import InputError
from graph_builders.files import write_json
from rgl.core import runs
from rgl.core.weights import write_tensors
from rgl.graphs import GraphVocabulary, LabelEmbedder, SceneGraphEncoder, storage, to_batch
from rgl.models.captioner.bag import BagEncoder

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def encoder(vocabulary):
    return SceneGraphEncoder(vocabulary, 8, depth=2, dropout=0.5, label_embeddings={"man": [1, 2, 3]})


@pytest.fixture
def frame_encoder():
    vocabulary = GraphVocabulary(("café", "犬"))
    return SceneGraphEncoder(vocabulary, 8, feature_dim=3, position_dim=5, mapping=True, factors=3)


def write_run(folder, **encoders):
    runs.write_manifest(folder, runs.RunManifest(stage="visual-mapping"))
    write_json(folder / runs.VOCABULARY, {name: part and part.to_dict() for name, part in encoders.items()})
    model = torch.nn.ModuleDict({"decoder": torch.nn.Linear(2, 2), **encoders})
    save_file({name: value.half() for name, value in model.state_dict().items()}, folder / runs.WEIGHTS)


def test_a_saved_encoder_gives_the_same_output_from_another_folder(tmp_path, encoder, graphs):
    encoder.save(str(tmp_path / "new" / "here"))
    loaded = SceneGraphEncoder.load((tmp_path / "new" / "here").rename(tmp_path / "over there"))
    assert loaded.to_dict() == encoder.to_dict()
    batch = to_batch(graphs, loaded.vocabulary)
    assert_close(vars(loaded(batch)), vars(encoder.eval()(batch)), atol=0, rtol=0)


def test_a_saved_encoder_is_as_readable_as_any_other_file(tmp_path, encoder):
    encoder.save(tmp_path)
    (tmp_path / "notes").touch()
    assert (tmp_path / storage.ENCODER_FILE).stat().st_mode == (tmp_path / "notes").stat().st_mode


def test_loading_draws_none_of_the_callers_random_numbers(tmp_path, encoder):
    encoder.save(tmp_path)
    before = torch.get_rng_state()
    SceneGraphEncoder.load(tmp_path)
    assert torch.equal(torch.get_rng_state(), before)


def test_to_dict_is_json_that_builds_the_same_shapes(frame_encoder):
    fresh = SceneGraphEncoder.from_dict(json.loads(json.dumps(frame_encoder.to_dict())))
    fresh.load_state_dict(frame_encoder.state_dict())
    assert fresh.to_dict() == frame_encoder.to_dict()


def test_either_encoder_loads_from_a_half_precision_run(tmp_path, encoder, frame_encoder):
    write_run(tmp_path, language_encoder=encoder, frame_encoder=frame_encoder)
    for side, original in (("language", encoder), ("frame", frame_encoder)):
        loaded = SceneGraphEncoder.from_run(tmp_path, side)
        assert loaded.vocabulary == original.vocabulary
        assert_close(loaded.state_dict(), original.state_dict(), atol=1e-3, rtol=1e-3)


def test_a_run_that_encodes_a_bag_of_labels_says_so(tmp_path, vocabulary):
    write_run(tmp_path, language_encoder=BagEncoder(vocabulary, 8))
    with pytest.raises(InputError, match="encodes no graph"):
        SceneGraphEncoder.from_run(tmp_path)


def test_a_run_without_the_encoder_says_so(tmp_path, encoder):
    write_run(tmp_path, language_encoder=encoder, frame_encoder=None)
    with pytest.raises(InputError, match="no frame graph encoder"):
        SceneGraphEncoder.from_run(tmp_path, "frame")
    with pytest.raises(InputError, match="'visual'"):
        SceneGraphEncoder.from_run(tmp_path, "visual")
    with pytest.raises(InputError, match="use `from_run`"):
        SceneGraphEncoder.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": storage.FORMAT_VERSION + 1}, "upgrade"),
        ({"format_version": None}, "holds no scene graph encoder"),
        ({"settings": {"dim": 9}}, "do not fit"),
        ({"settings": {"width": 8}}, "width"),
        ({"vocabulary": []}, "vocabulary"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_in_one_line(tmp_path, encoder, change, message):
    storage.save(tmp_path, encoder.to_dict() | change, encoder.state_dict())
    with pytest.raises(InputError, match=rf"\A.*encoder.safetensors: .*{message}.*\Z"):
        SceneGraphEncoder.load(tmp_path)


def test_a_truncated_file_is_refused(tmp_path, encoder):
    encoder.save(tmp_path)
    path = tmp_path / storage.ENCODER_FILE
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"encoder\.safetensors: is damaged"):
        SceneGraphEncoder.load(tmp_path)


def test_saving_into_a_file_is_refused(tmp_path, encoder):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="cannot be written"):
        encoder.save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("kind", ["v1", "v1-frames", "v2", "v2-open"])
def test_a_file_of_each_format_gives_what_the_release_that_wrote_it_did(graphs, embedder, kind):
    folder = FIXTURES / f"encoder-{kind}"
    encoder = SceneGraphEncoder.load(folder, embedder if kind == "v2-open" else None)
    expected = json.loads((folder / "expected.json").read_text())
    visual = torch.arange(21.0).view(7, 3).cos(), torch.linspace(0, 1, 35).view(7, 5)
    out = encoder(to_batch(graphs, encoder.vocabulary), *(visual if kind == "v1-frames" else ()))
    assert_close({name: getattr(out, name) for name in expected}, {k: torch.tensor(v) for k, v in expected.items()})


def test_weights_with_no_checksum_are_refused_if_they_are_not_finite(tmp_path, encoder):
    source = FIXTURES / "encoder-v1" / storage.ENCODER_FILE
    weights = load_file(source)
    weights["layers.0.alone.bias"][0] = torch.nan
    with safe_open(source, "pt") as file:
        save_file(weights, tmp_path / storage.ENCODER_FILE, file.metadata())
    with pytest.raises(InputError, match=r"encoder\.safetensors: is damaged.*not finite"):
        SceneGraphEncoder.load(tmp_path)

    encoder.layers[0].alone.bias.data[0] = torch.inf
    write_run(tmp_path / "run", language_encoder=encoder)
    with pytest.raises(InputError, match=r"model\.safetensors: is damaged"):
        SceneGraphEncoder.from_run(tmp_path / "run")


def test_a_damaged_byte_anywhere_is_refused_or_harmless(tmp_path, encoder):
    encoder.save(tmp_path)
    path, generator, refused = tmp_path / storage.ENCODER_FILE, random.Random(0), 0
    whole = path.read_bytes()
    for place in generator.sample(range(len(whole)), 100) + generator.sample(range(600), 100):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged)
        try:
            loaded = SceneGraphEncoder.load(tmp_path)
        except InputError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
            refused += 1
        else:
            assert loaded.to_dict() == encoder.to_dict()
            assert_close(loaded.state_dict(), encoder.state_dict(), atol=0, rtol=0)
    assert refused > 190


def test_an_encoder_of_a_function_loads_only_with_that_function(tmp_path, embedder, graphs):
    encoder = SceneGraphEncoder(embedder, 32, binding_dim=8)
    encoder.save(tmp_path)
    loaded = SceneGraphEncoder.load(tmp_path, LabelEmbedder(embedder.model))
    assert_close(loaded.embed(graphs), encoder.embed(graphs), atol=0, rtol=0)
    with pytest.raises(InputError, match="pass the same one as embedder="):
        SceneGraphEncoder.load(tmp_path)
    with pytest.raises(InputError, match="gives other vectors"):
        SceneGraphEncoder.load(tmp_path, LabelEmbedder(lambda labels: -embedder(labels)))
    with pytest.raises(InputError, match="takes no embedder"):
        SceneGraphEncoder.load(FIXTURES / "encoder-v1", embedder)


def test_an_encoder_is_not_taken_from_a_run_that_fails_its_checksum(tmp_path, encoder):
    write_run(tmp_path, language_encoder=encoder)
    path = tmp_path / runs.WEIGHTS
    write_tensors(path, {name: value.clone() for name, value in load_file(path).items()})
    assert SceneGraphEncoder.from_run(tmp_path).vocabulary == encoder.vocabulary
    path.write_bytes(path.read_bytes()[:-16] + bytes(16))
    with pytest.raises(InputError, match=r"model\.safetensors: is damaged"):
        SceneGraphEncoder.from_run(tmp_path)
