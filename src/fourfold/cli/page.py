"""The --html flag: where the page goes, and the command line that it quotes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from fourfold.cli.flags import Flag, Flags

if TYPE_CHECKING:
    from fourfold.files.writing import Content

HTML: Flags = {
    "html": Flag(str, "Also write an interactive report, as one file.", "FILE"),
    # No flag: Typer hands the command's context to a parameter of this type.
    "context": Flag(typer.Context, "", default=False),
}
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
        """Remove the flags of `HTML`, and refuse a bad path before any work is done."""
        path, context = flags.pop("html"), flags.pop("context")
        if path is None:
            return None
        from fourfold.files.paths import expand
        from fourfold.files.writing import check_writable
        from fourfold.render.page.origin import shell_command

        usual = {parameter.name: parameter.default for parameter in context.command.params}
        given = {
            name: value
            for name, default in usual.items()
            if (value := context.params[name]) not in (default, None, (), [])
        }
        files, truth = (expand(given[x]) if x in given else [] for x in ("files", "truth_file"))
        quoted = {name: value for name, value in given.items() if name not in _NOT_QUOTED}
        inputs = [one for one in files + truth if one]
        page = cls(path, inputs, shell_command(context.info_name, files, truth, quoted))
        check_writable(path, inputs=page._protected)
        return page

    @property
    def _protected(self) -> list[Path]:
        return [*self.inputs, Path("/dev/stdin")]

    def write(self, content: "Content") -> None:
        """Write the page."""
        from fourfold.files.writing import write_whole

        write_whole(self.path, content, inputs=self._protected)
