"""Makes the pretrained scene graph generator. `__main__.py` is the command."""
