"""From a store's videos to the batches that a model reads."""
