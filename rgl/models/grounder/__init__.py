"""The open-vocabulary grounder, which matches a text's scene graph to a frame's regions."""
