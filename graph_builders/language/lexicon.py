"""The word lists that the rules go by."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
