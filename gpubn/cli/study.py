"""What `stats` and `uniformity` have in common."""

import click

from gpubn.cli import options as shared

_TABLE_OPTIONS = ("states", "alpha", "min_probability", "min_strength", "zeros", "no_cpts")


def study_options(command: shared.Command) -> shared.Command:
    """Let a study take any command line of `sample`'s, and ignore what it says of tables."""
    decorators = [
        shared.space_options,
        shared.study_run_options,
        shared.cluster_options,
        click.option("--plot", metavar="FILE", help="Save a picture: PNG, SVG or PDF."),
        shared.overwrite_option,
        shared.json_option,
        *(
            click.option(
                f"--{name.replace('_', '-')}",
                hidden=True,
                is_flag=name == "no_cpts",
                expose_value=False,
            )
            for name in _TABLE_OPTIONS
        ),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
