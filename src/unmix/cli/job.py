"""What every command does around its own work: check the outputs, read, compute and deliver."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from unmix import __version__
from unmix._checks import InputError, as_choice, as_fraction
from unmix._compiled import before_compiling
from unmix._terms import capital, command_terms, term
from unmix.cli.options import Outputs
from unmix.report import outputs, records, terminal
from unmix.tables.request import DESIGN_OPTIONS, TableRequest

if TYPE_CHECKING:
    from unmix._result import Result
    from unmix.report.page.story import Further
    from unmix.tables.account import Account
    from unmix.tables.contents import Contents

# The library's arguments that have no option of the same name.
_OPTIONS = {
    **DESIGN_OPTIONS,
    "size": "--points",
    "order": "the order of --kernel",
    "beta": "the index of --kernel",
    "gamma": "the gamma of --kernel",
    "r": "--power",
    "x": "the sample",
    "mixed": "the mixed sample",
    "references": "the input",
}


def _terms() -> dict[str, str]:
    """Return what the running command calls the library's arguments."""
    # A message that opens with "group" speaks of a group, and not of that option.
    parameters = click.get_current_context().command.params
    return {str(each.name): each.opts[0] for each in parameters if each.name != "group"} | _OPTIONS


class Job:
    """One run of a command.

    Parameters
    ----------
    inputs : sequence of str
        The files and patterns that will be read.
    tables : mapping
        The path of each option that writes a table, besides --output.
    """

    def __init__(
        self,
        out: Outputs,
        level: float,
        inputs: Sequence[str] = (),
        tables: Mapping[str, Path | None] | None = None,
    ) -> None:
        self._out = out
        self._level = as_fraction(level, "--level", strict=True)
        self._tables = {"--output": out.output, **(tables or {})}
        self._account: Account | None = None
        targets = {
            **{option: (path, outputs.TABLE_SUFFIXES) for option, path in self._tables.items()},
            "--plot": (out.plot, (".png", ".svg", ".pdf")),
            "--report": (out.report, (".html", ".htm")),
        }
        if out.plot_kind and not out.plot:
            raise InputError("--plot-kind needs --plot with the file to draw in.")
        if out.title and not out.report:
            raise InputError("--title needs --report with the file to write.")
        if inputs:
            from unmix.tables.sources import expand

            inputs = expand(inputs)
        outputs.check_targets({o: (p, kinds) for o, (p, kinds) in targets.items() if p}, inputs)
        click.get_current_context().with_resource(before_compiling(terminal.say_compiling))

    def read(self, reader: Callable[[TableRequest], Contents], request: TableRequest) -> Contents:
        """Read the files, and keep the account of their rows."""
        with terminal.progress("Reading") as count:
            data = reader(replace(request, on_rows=count))
        self._account = data.account
        return data

    @contextmanager
    def working(self, task: str) -> Iterator[None]:
        """Call the library: show progress, and turn its messages into the commands' terms."""
        with command_terms(_terms()), terminal.progress(task):
            try:
                yield
            except InputError as error:
                # The library opens a message with the name of the argument at fault.
                argument, space, rest = str(error).partition(" ")
                raise InputError(capital(term(argument) + space + rest)) from None

    def deliver(
        self,
        result: Result,
        text: Callable[[], Sequence[object]],
        record: Callable[[], records.Record],
        tables: Mapping[str, Callable[[], Mapping[str, Any]]],
        more: Sequence[Further] = (),
        by: Sequence[str] = (),
        drawn: Mapping[str, Callable[[], Result]] | None = None,
    ) -> None:
        """Write the files and then print. Only what is asked for is computed.

        `text` gives paragraphs. `more` holds further results for the report, and `by` the
        columns that split an estimate into samples. `drawn` gives, for some kinds of picture,
        another result to draw.
        """
        account = self._account
        with self.working("Summing up"):
            if self._out.json:
                rows = {} if account is None else {"rows": asdict(account)}
                printed = records.to_json(record() | rows | {"version": __version__})
            else:
                rest = [] if account is None else [terminal.account_text(account)]
                printed = "\n\n".join(map(str, [*text(), *rest]))
            writers: dict[Path, outputs.Writer] = {
                path: partial(outputs.write_table, tables[option](), path.suffix)
                for option, path in self._tables.items()
                if path
            }
            for path, content in self._pictures(result, more, by, drawn or {}):
                writers[path] = partial(_write_bytes, content)
        with terminal.progress("Writing"):
            outputs.write_all(writers)
        print(printed)

    def _pictures(
        self,
        result: Result,
        more: Sequence[Further],
        by: Sequence[str],
        drawn: Mapping[str, Callable[[], Result]],
    ) -> Iterator[tuple[Path, bytes]]:
        out, account = self._out, self._account
        names = list(account.values) if account else []
        if out.unit:
            if len(out.unit) not in (1, len(names)) or not names:
                raise InputError("--unit must be given once, or once for each measured column.")
            units = zip(names, cycle(out.unit))
            names = [f"{name} ({unit})" if unit else name for name, unit in units]
        if out.plot:
            from unmix.report.plots import figure_bytes, kinds

            xlabel = names[0] if len(names) == 1 else names or None
            format = out.plot.suffix[1:].lower()
            options: dict[str, Any] = {
                "kind": out.plot_kind,
                "xlabel": xlabel,
                "level": self._level,
            }
            if by and out.plot_kind in (None, "samples"):
                options["by"] = by[0]
            if out.plot_kind:
                as_choice(out.plot_kind, [*kinds(result), *drawn], "--plot-kind")
            if out.plot_kind and out.plot_kind in drawn:
                yield out.plot, figure_bytes(drawn[out.plot_kind](), format)
            else:
                yield out.plot, figure_bytes(result, format, **options)
        if out.report:
            from unmix.report.page import page

            command = shlex.join(["unmix", *click.get_current_context().obj])
            html = page(
                result,
                command=command,
                rows=account,
                xlabel=names,
                more=more,
                by=by,
                level=self._level,
                title=out.title,
            )
            yield out.report, html.encode(errors="replace")


def _write_bytes(content: bytes, stream: BinaryIO) -> None:
    stream.write(content)
