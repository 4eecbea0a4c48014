import numpy as np
import pytest

from graph_builders.frames import Detector, DetectorSettings, Regions, build_graphs, load_detector
from graph_builders.frames.boxes import box_area
from rgl.inference.phrases import Phrase
from rgl.inference.tracking.old.tracker import Tracker
from rgl.media import open_media
from tests.graph_builders.frames import tiny_networks
from tests.graph_builders.frames.test_owlvit import write_model
from tests.inference.tracking.scenes import RATE, Figure, Scene

FRAMES = list(Scene((Figure("circle", "red", (40, 40), (50, 0)),), 1, tint=(60, 60, 90)).frames())


def track(detector, word, **options):
    media = open_media(FRAMES, RATE)
    tracker = Tracker(media, detector, lambda regions: build_graphs(regions, detector.labels), 0.3, **options)
    tracker.add(0, 1, [Phrase(word, word, f"red {word}")])
    graph, ((mention,),) = tracker.finish(keep_media=False)
    return graph, mention


@pytest.fixture(scope="module")
def owlvit(tmp_path_factory):
    return str(write_model(tmp_path_factory.mktemp("owlvit"), seed=0))


@pytest.mark.parametrize("size", [32, 24])
def test_owlvit_proposes_every_patch_and_shrinks_boxes_only_below_the_size_of_its_training(owlvit, size):
    detector = load_detector(DetectorSettings(model=owlvit, size=size, regions=3, corrected=False), ["dog"])
    (regions,) = detector.detect(FRAMES[:1])
    proposals, count = detector.propose(FRAMES[0], regions), len(regions.boxes)
    assert len(np.unique(proposals.features, axis=0)) == (size // 8) ** 2
    np.testing.assert_array_equal(proposals.features[:count], regions.features)
    np.testing.assert_allclose(detector.match(proposals, ["dog"])[:, 0], proposals.scores, atol=1e-6)
    if size == 32:
        np.testing.assert_allclose(proposals.boxes[:count], regions.boxes, atol=1e-6)
    else:
        assert box_area(proposals.boxes[:count]).sum() < box_area(regions.boxes).sum()


def test_detr_tracks_its_own_labels_and_no_other_word(tmp_path):
    tiny_networks.write(tmp_path, "detr")
    detector = load_detector(DetectorSettings(model=str(tmp_path), size=32), ["thing"])
    label = detector.labels[detector.detect(FRAMES[1:2])[0].labels[0]]
    assert track(detector, label)[1].node.label == label
    assert track(detector, "unicorn")[1] is None


def test_a_detector_may_find_nothing():
    class Blind(Detector):
        classes = ("dog",)

        def detect(self, images):
            return [Regions(np.zeros((0, 4)), np.zeros((0, 2)), np.zeros(0, int), np.zeros(0)) for _ in images]

    graph, mention = track(Blind(), "dog")
    assert graph.objects == () and mention is None


def test_another_scorer_can_take_the_detector_s_place():
    detector = load_detector(DetectorSettings(model="shapes", size=128), ["circle"])
    assert track(detector, "ball")[1] is None
    _, mention = track(detector, "ball", scorer=lambda proposals, phrases, picture: proposals.scores[:, None])
    assert mention.node.label == "ball" and len(mention.node.track) == len(FRAMES)
