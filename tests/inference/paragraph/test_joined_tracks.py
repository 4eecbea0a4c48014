from rgl.inference import (
    Grounding,
    SegmentDescription,
    TimedLabel,
    TimedRelation,
    TrackedObject,
    TrackPoint,
    VideoGraph,
)
from rgl.inference.paragraph.tracks import join_tracks

BOX = (0, 0, 1, 1)


def segments(*ids):
    return [SegmentDescription(0, 1, "A dog.", groundings=(Grounding("dog", 1, 0, BOX, 1, id=n),)) for n in ids]


def node(number, second):
    spans = ((second, second + 1),)
    return TrackedObject(number, "dog", 0.9, (TrackPoint(second, BOX, second),), spans, (TimedLabel("brown", spans),))


def test_an_object_of_two_shots_is_one_node_and_the_others_close_ranks():
    graph = VideoGraph("v", 1, 1, (node(1, 0), node(2, 5), node(3, 5)), (TimedRelation(2, "chase", 3, ((5, 6),)),))
    tracked, graph = join_tracks(segments(7, 7, 8), segments(1, 2, 3), graph)
    assert [segment.groundings[0].id for segment in tracked] == [1, 1, 2]
    dog, other = graph.objects
    assert (dog.spans, dog.box_at(3), dog.box_at(5), other.id) == (((0, 1), (5, 6)), None, BOX, 2)
    assert dog.attributes == (TimedLabel("brown", dog.spans),)
    assert graph.relations == (TimedRelation(1, "chase", 2, ((5, 6),)),)


def test_two_that_are_in_view_together_stay_two():
    graph = VideoGraph("v", 1, 1, (node(1, 0), node(2, 0)))
    assert join_tracks(segments(7, 7), segments(1, 2), graph) == (tuple(segments(1, 2)), graph)
