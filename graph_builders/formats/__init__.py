"""Scene graphs to and from other formats, and drawings of them. `SceneGraph` has a method for each."""
