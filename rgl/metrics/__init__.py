"""Caption, grounding and hallucination scores."""

__all__: list[str] = []
