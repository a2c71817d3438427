"""The `cherdask` command."""

import logging
import sys

import click

from cherdask.errors import InputError
from cherdask.runtime.address_space import spare_address_space
from cherdask.version import __version__

COMMANDS = [
    "demo",
    "import",
    "fit",
    "evaluate",
    "predict",
    "explain",
    "replicate",
    "catalog",
    "assign",
    "extract",
    "signatures",
    "report",
]


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    """Each command is the `command` of one module here, which imports the library only once it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from importlib import import_module

        if cmd_name not in COMMANDS:
            return None
        return import_module(f"cherdask.cli.{'import_' if cmd_name == 'import' else cmd_name}").command

    def invoke(self, ctx: click.Context) -> object:
        messages = logging.StreamHandler(sys.stderr)
        logger = logging.getLogger("cherdask")
        logger.setLevel(logging.INFO)
        logger.addHandler(messages)
        try:
            spare_address_space()
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "There is not enough memory for this job. Use fewer --workers or less data, "
                "or raise the limit (ulimit -v, or the batch job's memory)."
            ) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            raise SystemExit(130) from None
        finally:
            logger.removeHandler(messages)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="cherdask")
def main() -> None:
    """Drug biomarkers and mutational signatures, from a laptop to a cluster."""
