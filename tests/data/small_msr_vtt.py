"""A few drawn clips in MSR-VTT's layout, each of two to four still pictures, and a frame encoder for them."""

import json
import random

import numpy as np
from PIL import Image, ImageDraw

from graph_builders.frames import FrameEncoder, register_frame_encoder
from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS, SETTINGS
from rgl.media import write_frames

SPLITS = {"train": range(8), "validate": range(6513, 6516), "test": range(7010, 7012)}
NO_FILE = (6, 7, 6515)
OPTIONS = {"detector": SETTINGS, "frame_encoder": "thumbnail"}
FLAGS = ("--detector", "shapes", "--size", 128, "--regions", 4, "--frame-encoder", "thumbnail")
NARROW = [
    "model={hidden: 16, word_dim: 8, attention_dim: 8, detector_words: false, graph: {dim: 8, min_count: 1}}",
    "model.frame_words=false",
    "text.min_count=1",
    "search.max_words=6",
]


class Thumbnail(FrameEncoder):
    name, seen = "thumbnail", 0

    def encode(self, images):
        Thumbnail.seen += len(images)
        return np.stack([np.ravel(image.resize((2, 2), Image.Resampling.BOX)) / 255 for image in images])


register_frame_encoder(Thumbnail.name, lambda *_, **__: Thumbnail())


def picture(shape, colour, x):
    image = Image.new("RGB", (128, 128), BACKGROUND)
    draw = ImageDraw.Draw(image)
    corners = {"triangle": [(x + 15, 40), (x + 30, 70), (x, 70)]}.get(shape, (x, 40, x + 30, 70))
    {"circle": draw.ellipse, "square": draw.rectangle, "triangle": draw.polygon}[shape](corners, fill=COLOURS[colour])
    return image


def pictures_in(number):
    return 2 + number % 3


def annotation(splits):
    videos, sentences = [], []
    for split in splits:
        for number in SPLITS[split]:
            name, (shape, colour) = f"video{number}", subject(number)
            videos.append({"video_id": name, "split": split, "start time": 137.7, "end time": 149.4})
            texts = [f"a {colour} {shape} is moving", f"a video of a {shape}", f"a {shape} passes a dog"]
            texts += ["a zebra is grazing"] * (number in NO_FILE)
            sentences += [{"video_id": name, "caption": text} for text in texts]
    return {"info": {}, "videos": videos, "sentences": sentences}


def subject(number):
    return ("circle", "square")[number % 2], random.Random(number).choice(["red", "blue"])


def write_release(folder):
    for name, splits in (("train_val", ("train", "validate")), ("test", ("test",))):
        videos = folder / f"{name.title().replace('_', '')}Video"
        videos.mkdir(parents=True)
        (folder / f"{name}_videodatainfo.json").write_text(json.dumps(annotation(splits)))
        for number in (number for split in splits for number in SPLITS[split] if number not in NO_FILE):
            frames = [(k, picture(*subject(number), 5 + 28 * k)) for k in range(pictures_in(number))]
            write_frames(videos / f"video{number}.mp4", frames, (128, 128), 1, preset="ultrafast", qp="18")
    return folder
