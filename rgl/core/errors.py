"""The errors that the command line reports in one line."""

from graph_builders.errors import InputError

__all__ = ["InputError", "TrainingError"]


class TrainingError(RuntimeError):
    """Training cannot continue. The run folder holds the last good state.

    Example:
        >>> import rgl
        >>> try:
        ...     raise rgl.TrainingError("runs/rgl: the loss is nan; lower train.lr")
        ... except RuntimeError as error:
        ...     print(error)
        runs/rgl: the loss is nan; lower train.lr
    """
