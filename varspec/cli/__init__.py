"""The `varspec` command. A subcommand is a module here that exports a click `command`."""

from __future__ import annotations

import importlib
import sys
import traceback
from typing import Any, NoReturn

import click

import varspec
from varspec.cli._streams import say, tolerant_streams
from varspec.errors import SetupError
from varspec.files import log_internal_error

_COMMANDS = ("run", "accept", "report", "diff", "explain", "adapters", "init", "doctor")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with tolerant_streams() as failures:
            try:
                return super().main(*args, **kwargs)
            except SystemExit as end:
                sys.stdout.flush()
                if failures:
                    say(f"Error: cannot write to stdout: {failures[0].strerror}", err=True)
                    sys.exit(end.code or 2)
                raise

    def invoke(self, ctx: click.Context) -> Any:
        """Python and click give status 1 for mishaps of their own. Here it blames the framework."""
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except SetupError as error:
            _fail(2, str(error))
        except click.UsageError as error:
            _fail(2, f"{error.format_message()} See `{(error.ctx or ctx).command_path} --help`.")
        except KeyboardInterrupt:
            _fail(3, "interrupted")
        except BaseException:
            _fail(3, log_internal_error(traceback.format_exc()))


def _fail(status: int, message: str) -> NoReturn:
    say(f"Error: {' '.join(message.splitlines())}", err=True)
    raise click.exceptions.Exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(varspec.__version__, prog_name="varspec", message="%(prog)s %(version)s")
def main() -> None:
    """Check that a framework's variables and parameters keep their state straight.

    Exit status: 0 green, 1 red, 2 a wrong call or set-up, 3 an incomplete run.
    """
