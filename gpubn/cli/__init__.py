"""The command line. Commands import the library when they run, so that --help is quick."""

import errno
import re
import signal
import threading
import warnings
from typing import Any

import click

from gpubn import __version__
from gpubn.cli.count import count
from gpubn.cli.export import export
from gpubn.cli.infer import infer
from gpubn.cli.info import info
from gpubn.cli.problems import problems
from gpubn.cli.sample import sample
from gpubn.cli.show import show
from gpubn.cli.simulate import simulate
from gpubn.cli.stats import stats
from gpubn.cli.uniformity import uniformity
from gpubn.support.reports import printable

_USERS_TO_MEND = (
    ValueError,
    IndexError,
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
)


def _show_warning(message: Warning | str, *_where: Any, **_how: Any) -> None:
    """Print a warning in one line, without the file and line that Python would add."""
    click.echo(f"Warning: {message}", err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Report the library's errors in one line, with its keywords shown as flags."""
        if threading.current_thread() is threading.main_thread():
            # A job scheduler's SIGTERM clears away temporary files, as Ctrl-C does.
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, earlier))
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except (*_USERS_TO_MEND, OSError, MemoryError) as error:
            message = str(error)
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # click ends quietly
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            elif isinstance(error, MemoryError):
                message = f"out of memory. {message}"
            message = re.sub(r"`([a-z_]+)`", lambda word: f"--{word[1].replace('_', '-')}", message)
            click.echo(f"Error: {printable(message)}", err=True)
            ctx.exit(2 if isinstance(error, _USERS_TO_MEND) else 1)


@click.group(
    cls=_Commands,
    commands=[sample, uniformity, count, stats, export, simulate, infer, problems, show, info],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="gpubn")
def main() -> None:
    """Uniformly random Bayesian networks, on a GPU or on NumPy."""
