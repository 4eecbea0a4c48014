"""The frame encoders, which give one vector for a whole frame."""
