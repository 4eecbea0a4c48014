"""The relations stage: a MOTIFS head from annotated scene graphs, or from a store's boxed captions."""
