import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

import rgl
from graph_builders.frames.boxes import box_iou
from rgl.inference import Shot
from rgl.inference.loading import names_writer
from rgl.inference.writers.drafts import whole_sentences
from rgl.inference.writers.prompts import Question
from rgl.inference.writers.video_language import VideoLanguageWriter

SPECIAL = ["<unk>", "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
WORDS = [*SPECIAL, *(f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")]
TEMPLATE = "{% for part in messages[0].content %}{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}"
SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
RED, GREEN, BLUE = (Image.new("RGB", (40, 30), colour) for colour in ("red", "green", "blue"))


def write_model(folder, kind):
    words = Tokenizer(models.WordLevel({word: place for place, word in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, additional_special_tokens=SPECIAL)
    sizes = {
        "text_config": SMALL | {"model_type": "llama", "vocab_size": len(WORDS), "initializer_range": 1.0},
        "vision_config": SMALL | {"image_size": 32, "patch_size": 8},
    }
    if kind == "smolvlm":
        config = transformers.SmolVLMConfig(image_token_id=1, scale_factor=2, pad_token_id=0, **sizes)
        images = transformers.Idefics3ImageProcessorPil(max_image_size={"longest_edge": 32})
        processor = transformers.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=TEMPLATE)
    else:
        config = transformers.LlavaConfig(image_token_index=1, vision_feature_layer=-1, **sizes)
        images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
        processor = transformers.LlavaProcessor(images, tokenizer, patch_size=8, chat_template=TEMPLATE)
    torch.manual_seed(0)
    network = transformers.AutoModelForImageTextToText.from_config(config)
    network.generation_config.suppress_tokens = list(range(len(SPECIAL)))
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def shot(*images):
    return Shot(0, 1, (0.0,) * len(images), images, 1)


@pytest.mark.parametrize("kind", ["smolvlm", "llava"])
def test_a_model_sees_each_distinct_frame_in_order_and_keeps_to_the_search_settings(tmp_path, kind):
    settings = ["search.max_words=6", "search.block_repeats=1", "search.beam=2"]
    writer, seen = VideoLanguageWriter(write_model(tmp_path, kind), device="cpu", overrides=settings), []
    convolution = next(layer for layer in writer._model[0].modules() if isinstance(layer, torch.nn.Conv2d))
    convolution.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].mean((2, 3)).argmax(1).tolist()))
    ((text,),) = writer.write([shot(BLUE, BLUE, RED)])
    assert seen[0] in ([2, 0], [2, 0, 2, 0], [2, 2, 0, 0])  # Some versions of transformers copy them for each beam.
    assert text.startswith("Word") and text.endswith(".") and len(set(text.lower().split())) == 6


@pytest.mark.parametrize("kind", ["smolvlm", "llava"])
def test_drafts_that_share_the_frames_are_those_written_one_by_one(tmp_path, kind, monkeypatch):
    questions = (Question("worda wordb"), Question("worda wordc wordd worde"), Question("worda wordf", " wordg "))
    shots, folder = [shot(RED, BLUE), shot(BLUE, RED), shot(RED, GREEN), shot(GREEN)], write_model(tmp_path, kind)
    writer, frames = VideoLanguageWriter(folder, precision="float32", overrides=["search.max_words=5"]), []
    convolution = next(layer for layer in writer._model[0].modules() if isinstance(layer, torch.nn.Conv2d))
    convolution.register_forward_pre_hook(lambda _, inputs: frames.append(len(inputs[0])))

    monkeypatch.setattr(writer, "_draft", str.strip)  # A random model repeats itself, and such a draft is dropped.

    def write(*asked):
        monkeypatch.setattr(writer, "_questions", lambda _: asked)
        return list(writer.write(shots))

    together = write(*questions)
    assert frames == [2, 4, 1] and len(set(together[0])) == 3 and together[0][2].startswith("wordg word")
    monkeypatch.setattr(VideoLanguageWriter, "_shares_frames", False)
    alone = [[draft for (draft,) in write(question)] for question in questions]
    assert together == [list(drafts) for drafts in zip(*alone, strict=True)]


def test_the_first_shot_is_given_back_before_the_second_is_read(tmp_path):
    shots = iter([shot(RED), shot(BLUE)])
    assert next(VideoLanguageWriter(write_model(tmp_path, "smolvlm"), overrides=["search.max_words=2"]).write(shots))
    assert next(shots).images == (BLUE,)


def test_a_paragraph_does_not_repeat_itself(tmp_path, photo_run, monkeypatch):
    answers = ["The image shows a circle. It is red.", "A circle. A square lies there. It is white. It is big."]
    monkeypatch.setattr(VideoLanguageWriter, "_answers", lambda *_: [[answers.pop(0)]])
    model = rgl.load(photo_run[1], writer=write_model(tmp_path, "llava"), detail="long")
    described = model.describe([RED, BLUE], [(0, 1), (1, 2)])
    assert described.paragraph == "A circle. It is red. A square lies there. It is white."
    assert [[found.word for found in part.groundings] for part in described.segments] == [["circle"], ["square"]]


@pytest.mark.parametrize(
    ("draft", "sentences"),
    [
        (" In the video, a man cooks.\n\nHe stirs a pot and th", ["A man cooks."]),
        ("A video showing a man cooking. A man is doing what.", ["A man cooking."]),
        ("A video showing how to cook.", ["A video showing how to cook."]),
        ("A girl sits. She is on a big big big big raft. She appears to be enjoying it.", ["A girl sits."]),
        ("A dog runs, possibly after a ball.", ["A dog runs."]),
        ("Dr. Lee of the U.S. Navy waves. It is 3.5 m long!", ["Dr. Lee of the U.S. Navy waves.", "It is 3.5 m long!"]),
        ('A sign says "Stop." The overall mood is calm. A car waits.', ['A sign says "Stop."', "A car waits."]),
        ("This photo depicts a dog, which runs across a very wide field of grass.", ["A dog."]),
        ("A woman holds a picture of the", ["A woman holds a picture."]),
        ("", []),
    ],
)
def test_a_draft_becomes_whole_sentences(draft, sentences):
    assert whole_sentences(draft, max_words=8) == sentences


def test_a_mistyped_run_is_not_looked_for_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    assert names_writer("someone/model")
    runs = ["runs/absent", "runs", "bundled", "bundled-video", "absent", "./a/b", tmp_path / "a"]
    assert not any(map(names_writer, runs))


def test_what_cannot_write_is_refused(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RED.save("photo.png")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    assert "type bert, which is not supported as a writer" in cli("describe", "photo.png", "--model", tmp_path).err
    assert "a run writes one sentence" in cli("describe", "photo.png", "--model", "bundled", "--detail", "long").err
    assert "choose short or long" in cli("describe", "photo.png", "--detail", "medium").err
    assert "did you mean search.drafts?" in cli("describe", "photo.png", "--set", "search.draft=2").err


@pytest.mark.large
def test_the_real_model_names_and_boxes_the_astronaut():
    (segment,) = rgl.load().describe(Path(__file__).parents[2] / "docs/images/astronaut.jpg").segments
    person = segment.groundings[0]
    assert (
        person.word in ("woman", "astronaut") and box_iou(np.array([person.box]), np.array([[20, 15, 365, 512]])) > 0.5
    )
