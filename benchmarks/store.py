"""The processor time and the memory that reading a store takes, in a random order as in training.

python benchmarks/store.py STORE [--split train] [--videos 2000]
"""

import argparse
import random
import resource
import time

from rgl.data import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--split", default="train")
    parser.add_argument("--videos", type=int, default=2000)
    arguments = parser.parse_args()

    store = Store(arguments.store)
    videos = store.videos(arguments.split)
    places = random.Random(0).choices(range(len(videos)), k=arguments.videos)
    seconds = dict.fromkeys(("record", "features", "frame graphs", "language graphs"), 0.0)
    for place in places:
        marks = [time.process_time()]
        video = videos[place]
        marks.append(time.process_time())
        if store.recipe.kind != "captions":
            store.features(video, graphs=False)
        marks.append(time.process_time())
        store.frame_graphs(video)
        marks.append(time.process_time())
        store.language_graphs(video)
        marks.append(time.process_time())
        for name, began, ended in zip(seconds, marks, marks[1:], strict=False):
            seconds[name] += ended - began
    for name, total in {**seconds, "all": sum(seconds.values())}.items():
        print(f"{name:16} {1000 * total / len(places):7.2f} ms a video")
    print(f"peak memory      {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:7.0f} MB")


if __name__ == "__main__":
    main()
