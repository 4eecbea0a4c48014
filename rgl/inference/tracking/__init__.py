"""Objects followed through a video: detected on key frames, linked into paths, and filled in from the pixels."""
