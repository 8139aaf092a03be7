"""From a function's signature to a Click command.

A parameter is annotated with an `Option` or an `Argument`, or with a dataclass of such fields,
which makes a section of the help. The first parameter receives the whole command line.
"""

from __future__ import annotations

import dataclasses
import inspect
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import click


class Option(NamedTuple):
    """An option's name, the placeholder of its value (None for a flag), and its help."""

    name: str
    metavar: str | None
    help: str


class Argument(NamedTuple):
    """A positional argument's placeholder and help."""

    metavar: str
    help: str


class _Command(click.Command):
    sections: dict[str, list[click.Parameter]]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, parameters in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([row for p in parameters if (row := p.get_help_record(ctx))])


def build(function: Callable[..., None]) -> click.Command:
    """Return the command that calls a function. Its docstring is the help."""
    sections: dict[str, list[click.Parameter]] = {"Options": []}
    bundles: dict[str, Any] = {}
    arguments = []
    *about, examples = (inspect.getdoc(function) or "").split("\n\n")
    for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
        if dataclasses.is_dataclass(parameter.annotation):
            bundles[name] = parameter.annotation
            fields = inspect.signature(bundles[name]).parameters.values()
            sections[str(bundles[name].__doc__).rstrip(".")] = list(map(_parameter, fields))
        elif isinstance(spec := get_args(parameter.annotation)[1], Argument):
            arguments.append(_parameter(parameter))
            about.append(f"{spec.metavar.strip('[].')}: {spec.help}")
        else:
            sections["Options"].append(_parameter(parameter))

    def call(**given: Any) -> None:
        for name, bundle in bundles.items():
            given[name] = bundle(**{f.name: given.pop(f.name) for f in dataclasses.fields(bundle)})
        function(click.get_current_context().obj, **given)

    command = _Command(
        function.__name__,
        callback=call,
        params=arguments + [parameter for section in sections.values() for parameter in section],
        help="\n\n".join([*about, "\b\n" + examples.replace("\n--------", ":")]),
    )
    command.sections = sections
    return command


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, spec = get_args(parameter.annotation)
    kind = get_args(kind)[0] if isinstance(kind, types.UnionType) else kind
    many = get_origin(kind) is list
    if isinstance(spec, Argument):
        required = parameter.default is parameter.empty
        nargs = -1 if many else 1
        return click.Argument([parameter.name], required, nargs=nargs, metavar=spec.metavar)
    names = [spec.name, parameter.name]
    if kind is bool:
        return click.Option(names, is_flag=True, help=spec.help)
    types_: dict[Any, Any] = {
        Path: click.Path(path_type=Path, readable=False),
        list[str]: str,
        tuple[str, str]: (str, str),
    }
    return click.Option(
        names,
        type=types_.get(kind, kind),
        default=parameter.default,
        multiple=many,
        metavar=spec.metavar,
        help=spec.help,
    )
