"""Scene graph encoders for PyTorch Geometric."""

__all__: list[str] = []
