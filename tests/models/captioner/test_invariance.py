"""What the settings `model.ordered` and `model.graph.bag` hide from a model."""

from dataclasses import replace

import numpy as np
import pytest

from graph_builders import Relation, SceneGraph, SceneObject
from rgl.data.records import SegmentRegions
from tests import synthetic


def likelihood(captioner, example):
    return captioner.read([example])[0, 0, 0].log_probability


def with_frames(example, frames):
    features, (regions,) = example.features, example.features.regions
    shown = replace(
        features,
        regions=(SegmentRegions(**{name: array[frames] for name, array in vars(regions).items()}),),
        frame_graphs=(tuple(features.frame_graphs[0][frame] for frame in frames),),
        temporal=features.temporal[frames],
        spans=((0, len(frames)),),
    )
    return replace(example, features=shown)


@pytest.mark.parametrize("ordered", [True, False])
def test_a_model_with_no_order_cannot_count_frames(ordered):
    captioner, example = synthetic.captioner(f"model.ordered={ordered}"), synthetic.example(3, segments=1)
    two, four, other = (likelihood(captioner, with_frames(example, kept)) for kept in ([0, 1], [1, 0, 0, 1], [0, 2]))
    assert np.isclose(two, four, rtol=0, atol=1e-5) != ordered and abs(two - other) > 1e-3


@pytest.mark.parametrize("bag", [True, False])
def test_a_bag_has_the_concepts_of_a_graph_and_not_its_structure(bag):
    captioner, example = (
        synthetic.captioner(f"model.graph={{bag: {bag}, dim: 16}}"),
        synthetic.example(3, segments=1, frames=1),
    )

    def given(dogs, mans, subject):
        objects = [SceneObject("dog", attributes=dogs, region=0), SceneObject("man", attributes=mans, region=1)]
        graphs = ((SceneGraph(objects, [Relation(subject, "near", 1 - subject)]),),)
        return likelihood(captioner, replace(example, features=replace(example.features, frame_graphs=graphs)))

    first = given(["red", "big"], [], 0)
    for rearranged in (given(["red"], ["big"], 0), given(["red", "big"], [], 1)):
        assert np.isclose(first, rearranged, rtol=0, atol=1e-5) == bag
    assert abs(first - given(["red"], [], 0)) > 1e-4
