"""The `unmix` command.

Help must appear at once, so the modules of the commands import the library inside functions.
"""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from unmix import __version__
from unmix.cli import compare, counts, density, estimate, plan
from unmix.cli.options import flattened


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"unmix {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Estimate how much of each group is in an unlabelled sample, and how sure that is.

    \b
    Example:
      unmix estimate penguins.csv --value body_mass_g --label species
    """  # noqa: D301


_COMMANDS = {
    "estimate": estimate.estimate,
    "counts": counts.counts,
    "compare": compare.compare,
    "density": density.density,
    "plan": plan.plan,
}


def _app(first: str) -> typer.Typer:
    """Build the commands. Only the one that is called needs its options."""
    app = typer.Typer(
        callback=_top,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, command in _COMMANDS.items():
        function = flattened(command) if first in (name, "--") else lambda: None
        app.command(name, help=command.__doc__)(function)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status. A failure prints one message."""
    words = list(arguments) or ["--help"]
    try:
        status = _app(words[0])(words, "unmix", standalone_mode=False, obj=words)
        sys.stdout.flush()
    except typer.TyperException as error:
        command = f"unmix {words[0]}" if words[0] in _COMMANDS else "unmix"
        return _fail(f"{error.format_message()} (See {command} --help.)", 2)
    except BrokenPipeError:
        _discard_output()
        return 1
    except OSError as error:
        if error.filename is None:
            _discard_output()
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}.")
    except MemoryError:
        return _fail("There is not enough memory; use fewer rows or columns.")
    except KeyboardInterrupt:
        return 130
    except ValueError as error:
        from unmix._checks import InputError

        if not isinstance(error, InputError):
            raise
        return _fail(str(error))
    return int(status or 0)


def _fail(message: str, status: int = 1) -> int:
    from unmix._result import printable

    print(f"unmix: {printable(message)}", file=sys.stderr)
    return status


def _discard_output() -> None:
    """Keep Python from failing again on what is left in the buffer when it exits."""
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115


def main() -> None:
    """Run the process's command line, and exit."""
    # A request to stop unwinds as an interrupt does, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
