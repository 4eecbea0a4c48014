import pytest

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.data.media import sample_times
from rgl.inference.description import Description, Grounding, SegmentDescription, WeightedGraph
from tests.numbered_videos import write_numbered


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Four seconds of numbered frames. In the second segment the dog is on frame 25, and the ball on frame 37."""
    path = write_numbered(tmp_path_factory.mktemp("clip") / "my clip.mp4", 40)
    times = tuple(sample_times(2, 4))
    graph = SceneGraph(
        (SceneObject("dog", attributes=("brown",), box=(8, 12, 40, 36)), SceneObject("lamp", box=(0, 0, 20, 24))),
        (Relation(0, "chase", 1), Relation(1, "near", 0)),
    )
    second = SegmentDescription(
        2,
        4,
        "A dog chases a ball.",
        ("a", "dog", "chases", "a", "ball"),
        (
            Grounding("dog", 1, times[2], (8, 12, 40, 36), 0.9, 2),
            Grounding("ball", 4, times[8], (48, 6, 72, 24), 0.6, 8),
        ),
        ("A terrier plays.",),
        times,
        ((0.5, 0.5), (0.75, 0.25), (0.1, 0.9), (0.5, 0.5), (1.0, 0.0)),
        (WeightedGraph(graph, (0.09, 0.01), (0.1, 0.0), (0.08, 0.02)),) * 10,
    )
    return Description(str(path), 80, 48, (SegmentDescription(0, 1.5, "Nothing happens."), second))
