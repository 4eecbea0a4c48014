import json

import pytest
import torch

from graph_builders.frames.encoders.text_tower import TextTower
from tests.graph_builders.frames import tiny_networks


@pytest.mark.parametrize(("lower", "letter"), [(True, "a"), (False, "A")])
def test_texts_are_padded_and_cased_as_the_model_s_own_settings_say(tmp_path, lower, letter):
    network = tiny_networks.write(tmp_path, "siglip")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"pad_token": "~", "do_lower_case": lower}))
    with torch.no_grad():
        expected = network.text_model(torch.tensor([[ord(letter)] + [ord("~")] * 63])).pooler_output
    found = TextTower(str(tmp_path), "cpu", "float32").embed(["A"])
    assert found == pytest.approx(torch.nn.functional.normalize(expected).numpy(), abs=1e-5)
