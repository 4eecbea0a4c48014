"""The error for a mistake that the user can fix."""


class InputError(ValueError):
    """Bad input, or a missing download or extra. Its message is one line with the file, the place and the fix.

    Example:
        >>> from graph_builders import InputError
        >>> from graph_builders.frames import DetectorSettings, load_detector
        >>> try:
        ...     load_detector(DetectorSettings(), classes=[])
        ... except InputError as error:
        ...     print(error)
        the detector has no classes to look for; give a list of at least one word
    """
