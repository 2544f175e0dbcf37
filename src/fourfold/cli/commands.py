"""The list of commands, and the call that runs one."""

from importlib import import_module
from typing import Annotated

import typer

from fourfold import __version__
from fourfold.cli.flags import app
from fourfold.cli.output import emit
from fourfold.errors import InputError

# Importing a module registers its commands, in the order that the help lists them.
for _name in ("evaluating", "fitting", "explaining"):
    import_module(f"fourfold.cli.{_name}")


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        emit(f"fourfold {__version__}" if version else context.get_help())
        raise typer.Exit(0 if version else 2)


def run(arguments: list[str]) -> int:
    """Run a command line and give its exit status."""
    try:
        return app(arguments, prog_name="fourfold", standalone_mode=False) or 0
    except typer.Abort:
        raise KeyboardInterrupt from None
    except Exception as error:
        if not hasattr(error, "format_message"):
            raise
        raise InputError(f"{error.format_message()} See --help.") from None
