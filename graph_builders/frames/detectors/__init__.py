"""The region detectors, a file each."""
