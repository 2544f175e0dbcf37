"""What to say of a command line that cannot be parsed."""

import os
import re
from collections.abc import Sequence

import click

from fourfold.errors import InputError, option, quoted
from fourfold.sources.usual_names import role_of


def explained(error: click.ClickException) -> InputError:
    """Add to Click's message what was probably meant."""
    message = error.format_message()
    if isinstance(error, click.NoSuchOption) and (meant := _flag_meant(error)):
        message = f"No such option: {error.option_name}. Did you mean {meant}?"
    elif isinstance(error, click.BadParameter) and "%' is not a valid float" in message:
        message += " Write a share, such as 0.05 for 5%."
    elif isinstance(error, click.BadParameter) and message.count("'--format': 'html'"):
        message += " A page is written with --html FILE."
    elif message.startswith("No such command") and (context := getattr(error, "ctx", None)):
        message += f" The commands are {', '.join(context.command.commands)}."
    return InputError(f"{message}{'' if message.endswith(('.', '?')) else '.'} See --help.")


def _flag_meant(error: click.NoSuchOption) -> str | None:
    """Recognise a Python keyword, a usual name of a column, or one of a flag's choices."""
    word = error.option_name.lstrip("-")
    flags = {x.name: x for x in error.ctx.command.params} if error.ctx else {}
    if (keyword := role_of(word) or word.replace("-", "_")) in flags:
        return option(keyword)
    having = (name for name, x in flags.items() if word in getattr(x.type, "choices", ()))
    return next((option(str(name), word) for name in having), None)


def refuse_stray_words(files: Sequence[str]) -> None:
    """Refuse a bare word after the first file: it is more likely the rest of a flag's value."""
    for name in files[1:]:
        if re.fullmatch(r"\w[\w ]*|\d*\.\d+", name) and not os.path.lexists(name):
            raise InputError(
                f"there is no file {name}. If {quoted(name)} belongs to a flag: each flag takes "
                "one value, so repeat it for several, and put a name with spaces in quotes."
            )
