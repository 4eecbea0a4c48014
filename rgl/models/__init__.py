"""The captioning model."""

__all__: list[str] = []
