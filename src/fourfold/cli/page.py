"""The --html flag: where the page goes, and the command line that it quotes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fourfold.cli.flags import Flag, Flags

if TYPE_CHECKING:
    from fourfold.files.writing import Content

HTML: Flags = {"html": Flag(str, "Also write an interactive report, as one file.", "FILE")}
# These say where output goes or where work runs, and change no number.
_NOT_QUOTED = ("files", "html", "format", "table", "save_state", "scheduler")


@dataclass(frozen=True, slots=True)
class Page:
    """A page that is wanted."""

    path: str
    inputs: list[Path]
    command: str

    @classmethod
    def taken_from(cls, flags: dict[str, Any]) -> "Page | None":
        """Remove the flag of `HTML`, and refuse a bad path before any work is done."""
        if (path := flags.pop("html")) is None:
            return None
        from fourfold.files.paths import expand
        from fourfold.files.writing import check_writable
        from fourfold.render.page.origin import shell_command

        context = click.get_current_context()
        given = {
            name: value
            for name, value in context.params.items()
            if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        }
        files, truth = (expand(given[x]) if x in given else [] for x in ("files", "truth_file"))
        quoted = {name: value for name, value in given.items() if name not in _NOT_QUOTED}
        inputs = [one for one in files + truth if one]
        page = cls(path, inputs, shell_command(str(context.info_name), files, truth, quoted))
        check_writable(path, inputs=page._protected)
        return page

    @property
    def _protected(self) -> list[Path]:
        return [*self.inputs, Path("/dev/stdin")]

    def write(self, content: "Content") -> None:
        """Write the page."""
        from fourfold.files.writing import write_whole

        write_whole(self.path, content, inputs=self._protected)
