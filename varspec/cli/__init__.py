"""The `varspec` command. A subcommand is a module here that exports a click `command`."""

from __future__ import annotations

import importlib
import io
import sys
from typing import Any

import click

import varspec
from varspec.errors import SetupError

_COMMANDS = ("run", "report", "diff", "explain", "adapters", "init", "doctor")


class _Interrupted(click.ClickException):
    exit_code = 3


class _WrongCall(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # an ASCII log is no reason to fail
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise _WrongCall(str(error)) from None
        except click.UsageError as error:
            path = (error.ctx or ctx).command_path
            raise _WrongCall(f"{error.format_message()} See `{path} --help`.") from None
        except KeyboardInterrupt:
            raise _Interrupted("interrupted") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(varspec.__version__, prog_name="varspec", message="%(prog)s %(version)s")
def main() -> None:
    """Check that a framework's variables and parameters keep their state straight.

    Exit status: 0 green, 1 red, 2 a wrong call or set-up, 3 an incomplete run.
    """
