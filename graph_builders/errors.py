"""The error for a mistake that the user can mend."""


class InputError(ValueError):
    """Bad input, or a missing download or extra. The message is one line: the file, the place and the mend."""
