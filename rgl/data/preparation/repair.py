"""Finding the damaged shard files among those that a command would keep, so that it makes them again."""

from collections.abc import Collection, Mapping, Sized
from pathlib import Path

from rgl.core import processes
from rgl.core.progress import note
from rgl.data.store.lines import LineFile
from rgl.data.store.manifest import SHARDS_FOLDER, Manifest, is_finished
from rgl.data.store.regions import RegionFile


def is_intact(path: Path, videos: int) -> bool:
    """Whether a shard file for so many videos exists and is undamaged. All of it is read."""
    try:
        (RegionFile(path) if path.suffix == ".h5" else LineFile(path, videos)).check()
    except (FileNotFoundError, ValueError):
        return False
    return True


def discard_damaged(files: Mapping[Path, Sized]) -> None:
    """Delete those of these files, each given with its videos, that are damaged. The caller must make them again."""
    if processes.is_first():
        for path, videos in files.items():
            if path.exists() and not is_intact(path, len(videos)):
                note(f"{path}: is damaged, and will be made again")
                path.unlink()
    processes.wait_for_all()


def discard_frame_graphs(store: Path, manifest: Manifest, regions: Collection[Path]) -> None:
    """Delete the frame graphs of those region files that are to be made again.

    A graph points to its frame's regions by their places, and on other hardware a detector may order them differently.
    """
    folder = store / SHARDS_FOLDER
    if processes.is_first() and (missing := {path.name for path in regions if not path.exists()}):
        listed = (folder / shard.frames for shard in manifest.shards() if shard.frames and shard.regions in missing)
        for path in list(listed if is_finished(store) else folder.glob("frames-*")):
            path.unlink(missing_ok=True)
