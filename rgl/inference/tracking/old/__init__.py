"""The tracker that SAM 2 replaces."""
