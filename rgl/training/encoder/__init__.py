"""Training a scene graph encoder with an open vocabulary on captions."""
