from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rgl
from graph_builders.frames.detectors.shapes import ShapeDetector
from rgl.inference import detect


def test_a_run_is_fed_the_boxes_that_it_was_trained_on_and_shows_the_corrected_ones(toy_runs, monkeypatch):
    image = Image.new("RGB", (128, 128))
    image.paste("red", (30, 30, 70, 70))

    def results():
        model = rgl.load(toy_runs[1])
        written, given = (found.segments[0] for found in (model.describe(image), model.ground(image, "a red square")))
        things = [
            *written.groundings,
            *given.groundings,
            *written.graphs[0].graph.objects,
            *detect(image, toy_runs[1]).objects,
        ]
        return (written.sentence, [thing.score for thing in things]), np.array([thing.box for thing in things])

    said, boxes = results()
    plain = ShapeDetector.detect
    monkeypatch.setattr(
        ShapeDetector,
        "detect",
        lambda *given: [replace(found, corrected_boxes=found.boxes / 2) for found in plain(*given)],
    )
    said_again, corrected = results()
    assert said_again == said and len(boxes) > 2
    assert corrected == pytest.approx(boxes / 2, abs=0.1)
