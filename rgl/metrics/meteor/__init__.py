"""METEOR 1.5 for English (Denkowski and Lavie 2014, "Meteor Universal"), in Python.

`normalizer` splits a sentence into words, `matchers` lists the words and phrases that could be paired, `alignment`
chooses among them, and `score` has the paper's equations. `tables` reads the official word lists from the `coco` extra.
"""
