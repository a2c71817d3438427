"""A method's declared options as a command's flags."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from cherdask.cli.running import Command, with_options
from cherdask.schema.options import Names, Option, Options, declared, flag


def flags(options: type[Options], omit: Iterable[str] = ()) -> Callable[[Command], Command]:
    """The seed is left to `computing_options`."""
    return with_options(*(_flag(*each) for each in declared(options, [*omit, "seed"])))


def taken(options: type[Options], given: dict[str, Any]) -> dict[str, Any]:
    """Take a method's own options out of a command's. Those that are left are for `run_into`."""
    return {name: given.pop(name) for name, _, _ in declared(options)}


def _flag(name: str, kind: Any, about: Option) -> Callable[[Command], Command]:
    settings: dict[str, Any] = {"help": about.help, "metavar": about.metavar}
    if kind is bool:
        negative = flag(f"no_{name}")
        return click.option(
            negative if about.default else flag(name),
            name,
            flag_value=not about.default,
            default=about.default,
            show_default=False,
            **settings,
        )
    if parse := about.parse:
        return click.option(flag(name), multiple=True, callback=lambda _, __, texts: parse(texts), **settings)
    settings["type"] = click.Choice(about.choices) if about.choices else kind if kind in (int, float) else str
    return click.option(flag(name), multiple=kind == Names, default=about.default, **settings)
