"""The list of commands, and the call that runs one."""

from importlib import import_module

import click

from fourfold import __version__
from fourfold.cli import BAD_INPUT
from fourfold.cli.flags import app
from fourfold.cli.output import emit

# Importing a module registers its commands, in the order that the help lists them.
for _name in ("evaluating", "comparing", "fitting", "explaining"):
    import_module(f"fourfold.cli.{_name}")


def _start(version: bool) -> None:
    context = click.get_current_context()
    if version or context.invoked_subcommand is None:
        emit(f"fourfold {__version__}" if version else context.get_help())
        context.exit(0 if version else BAD_INPUT)


def _help(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        emit(context.get_help())
        context.exit()


app.callback = _start
app.params.append(click.Option(["--version"], is_flag=True, help="Print the version."))
# Click's own option would end in a traceback if the help cannot be written.
for _command in (app, *app.commands.values()):
    click.help_option("-h", "--help", callback=_help)(_command)


def run(arguments: list[str]) -> int:
    """Run a command line and give its exit status."""
    try:
        with app.make_context("fourfold", arguments) as context:
            return app.invoke(context) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        from fourfold.cli.slips import explained

        raise explained(error) from None
