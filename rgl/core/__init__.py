"""What the layers share. Private, but for the errors that `rgl` exports."""

__all__: list[str] = []
