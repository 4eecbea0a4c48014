"""The open-vocabulary scene graph generator: `generator.py` is its entry point."""

GENERATOR_FILE = "generator.safetensors"
