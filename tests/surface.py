"""The public surface as JSON values: each name with its parameters, and each command with its flags and arguments."""

import dataclasses
import inspect
from importlib import import_module

import typer

PACKAGES = [
    *("rgl", "rgl.cli", "rgl.data", "rgl.evaluation", "rgl.graphs", "rgl.inference", "rgl.metrics", "rgl.report"),
    *("rgl.training", "graph_builders", "graph_builders.frames"),
]


def public_objects():
    for package in map(import_module, PACKAGES):
        yield from ((f"{package.__name__}.{name}", getattr(package, name)) for name in package.__all__)


def members(cls):
    """The public methods, properties and fields that our own classes define."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith(("rgl", "graph_builders"))]
    names = {name for base in ours for name in (*vars(base), *vars(base).get("__annotations__", ()))}
    return sorted(name for name in names if name == "__call__" or not name.startswith(("_", "model_")))


def parameters(function):
    """`name` or `name=default` for each, after a `*` if it is keyword-only."""
    try:
        own = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    plain = (str, int, float, tuple, type(None))
    return [
        ("*" if p.kind == p.KEYWORD_ONLY else "")
        + p.name
        + ("" if p.default is p.empty else f"={p.default!r}" if isinstance(p.default, plain) else "=...")
        for p in own
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def python_surface():
    surface = {}
    for name, value in public_objects():
        surface[name] = parameters(value)
        for member in members(value) if inspect.isclass(value) else ():
            is_field = dataclasses.is_dataclass(value) and member in value.__dataclass_fields__
            surface[f"{name}.{member}"] = [] if is_field else parameters(getattr(value, member, None))
    return surface


def command_surface():
    """A command's positional arguments are numbered, and a flag or an argument that may be left out ends in `=`."""
    from rgl.cli import app

    def walk(name, command):
        arguments = [own for own in command.params if own.param_type_name == "argument"]
        words = [(str(place), own) for place, own in enumerate(arguments)]
        words += [
            (f"*{flag}", own)
            for own in command.params
            if own not in arguments
            for flag in own.opts + own.secondary_opts
        ]
        yield name, [word + ("" if own.required else "=") for word, own in words]
        for word, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {word}", inner)

    return dict(walk("$ rgl", typer.main.get_command(app)))
