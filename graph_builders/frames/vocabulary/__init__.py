"""The reader of frame vocabularies, which earlier releases made. Their stores and runs still hold them."""
