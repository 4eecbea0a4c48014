# GVD for Flickr30k Entities.
extends: gvd
text: {max_words: 16, min_count: 5}
loss: {attention: 0.1, grounding: 0.1, classification: 1}
