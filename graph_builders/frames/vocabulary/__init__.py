"""Frame graphs in the words of a data set's own captions, from the pretrained networks' zero-shot scores."""
