"""The papers' captioning model."""
