"""What `stats` and `uniformity` have in common."""

import click

from gpubn.cli import options as shared


def study_options(command: shared.Command) -> shared.Command:
    """Let a study take any command line of `sample`'s, and ignore what it says of tables."""
    decorators = [
        shared.space_options,
        shared.study_run_options,
        shared.cluster_options,
        click.option("--plot", metavar="FILE", help="Save a picture: PNG, SVG or PDF."),
        shared.overwrite_option,
        shared.json_option,
        click.option("--no-cpts", hidden=True, is_flag=True, expose_value=False),
        *(click.option(flag, hidden=True, expose_value=False) for flag, *_ in shared.TABLE_OPTIONS),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
