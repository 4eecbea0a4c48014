"""Writing a template of `assets` as an HTML file."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rgl.core.outputs import InputPaths, writing_output
from rgl.media import Span
from rgl.report.timeline import in_thousandths

USUAL_SHAPE = 16, 9
"""The shape of a picture whose size is not known."""


def write_document(template: str, path: Path | str, inputs: InputPaths, overwrite: bool, **values: Any) -> None:
    """Write a page, all or nothing. It is streamed, so values that are generators are never in memory whole."""
    environment = Environment(
        loader=PackageLoader("rgl.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=_clock, thousandths=in_thousandths, within=_within)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    parts = environment.get_template(template).generate(**values)
    with (
        writing_output(Path(path), inputs, overwrite) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(parts)


def _within(span: Span, whole: Span) -> str:
    """A span as CSS, in shares of the timeline."""
    start, end = (100 * min(max((time - whole[0]) / (whole[1] - whole[0] or 1), 0), 1) for time in span)
    return f"left:{start:.2f}%;width:{end - start:.2f}%"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
