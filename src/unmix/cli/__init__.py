"""The `unmix` command.

Help must appear at once, so the modules of the commands import the library inside functions.
"""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from unmix import __version__

_COMMANDS = ("estimate", "counts", "compare", "density", "plan")
_ABOUT = """Estimate how much of each group is in an unlabelled sample, and how sure that is.

\b
Example:
  unmix estimate penguins.csv --value body_mass_g --label species
"""


class _Commands(click.Group):
    """Imports a command only when it is called or listed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"unmix.cli.{cmd_name}"), cmd_name)


@click.group(
    cls=_Commands,
    help=_ABOUT,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="unmix %(version)s")
def _unmix() -> None:
    pass


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status. A failure prints one message."""
    words = list(arguments) or ["--help"]
    try:
        status = _unmix(words, "unmix", standalone_mode=False, obj=words)
        sys.stdout.flush()
    except click.ClickException as error:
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
    except (KeyboardInterrupt, click.Abort):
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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # The imports make many objects and no garbage. Searching them, now or at exit, only takes time.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
