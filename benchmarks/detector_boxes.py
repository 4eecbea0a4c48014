"""How well OWL-ViT's boxes fit annotated ones, with and without the correction for the input's size.

    python benchmarks/detector_boxes.py DATA/vrd/photos.json DATA/vrd/photos [--photos 100] [--size 512]

An annotated object is compared with the region that scores highest for its label. It counts if either of that region's
two boxes overlaps it by an IoU of 0.3, so both kinds are measured on the same objects.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from graph_builders.frames import DetectorSettings, load_detector
from graph_builders.frames.boxes import box_area, box_iou
from rgl.data import read_image_graphs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--photos", type=int, default=100)
    parser.add_argument("--size", type=int, default=512)
    arguments = parser.parse_args()
    every_patch = DetectorSettings(size=arguments.size, regions=10_000, nms=1, corrected=False)
    detector, rows = load_detector(every_patch, ["object"]), []
    for name, graph in islice(read_image_graphs(arguments.graphs).items(), arguments.photos):
        image = Image.open(arguments.images / name)
        (regions,) = detector.detect([image])
        assert regions.corrected_boxes is not None
        best = detector.match(regions, [item.label for item in graph.objects]).argmax(axis=0)
        for item, region in zip(graph.objects, best, strict=True):
            true = np.array([item.box]) / (image.size * 2)
            boxes = np.stack([regions.boxes[region], regions.corrected_boxes[region]])
            if (overlaps := box_iou(boxes, true)[:, 0]).max() >= 0.3:
                rows.append((box_area(boxes) / box_area(true), overlaps))
    areas, overlaps = np.transpose(rows, (1, 2, 0))
    print(
        f"{len(rows)} objects\n\n| Boxes | Median area, over the annotated | Mean IoU | IoU of 0.5 |\n|---|---|---|---|"
    )
    for kind, area, overlap in zip(("Uncorrected", "Corrected"), areas, overlaps, strict=True):
        print(f"| {kind} | {np.median(area):.2f} | {overlap.mean():.3f} | {(overlap >= 0.5).mean():.1%} |")


if __name__ == "__main__":
    main()
