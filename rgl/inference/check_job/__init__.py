"""Checking a whole file of captions against a folder of photos and videos."""
