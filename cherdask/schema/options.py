"""A method's options, declared once for its command, its function and its estimator.

    @dataclass(frozen=True, kw_only=True)
    class Choices(Options):
        tries: int = option(10, "Starts of each run.", least=1, most=1000)

`--help` imports these declarations, so this module and those that use it must not import NumPy.
"""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args

from cherdask.errors import InputError

Names = tuple[str, ...]  # An option of this type takes one name or several, and its flag may be repeated.
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """What is declared of an option, besides its name and type."""

    default: Any
    help: str
    metavar: str | None = None
    least: float = -math.inf
    most: float = math.inf
    choices: Sequence[str] = ()
    parse: Callable[[tuple[str, ...]], Any] | None = None  # from the texts of a repeated flag to the value


def option(default: Any, help: str, **more: Any) -> Any:
    """A field of an `Options` class. `more` are the other fields of `Option`."""
    return field(default=default, metadata={"option": Option(default, help, **more)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks its fields, and turns NumPy's numbers and any list of names into plain values that a store can hold."""

    def __post_init__(self) -> None:
        for name, kind, about in declared(type(self)):
            if (value := getattr(self, name)) is not None or about.default is not None:
                object.__setattr__(self, name, _checked(name, kind, about, value))

    def plain(self) -> dict[str, Any]:
        """For a result's `attrs["parameters"]`."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def declared(options: type[Options], omit: Iterable[str] = ()) -> list[tuple[str, Any, Option]]:
    """Each option's name, its type without `None`, and the rest."""
    return [(each.name, _kind(each.type), each.metadata["option"]) for each in fields(options) if each.name not in omit]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        bounds = f"at least {least:g}" if most == math.inf else f"between {least:g} and {most:g}"
        raise InputError(f"{flag(name)} must be {bounds}, not {value:g}.")


def takes(options: type[Options], omit: Iterable[str] = ()) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Spell out a function's `**options` in its signature and docstring, and pass it every one, unchecked.

    It serves an estimator's `__init__` too. An option that the function names itself is left to it.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        own = inspect.signature(function)
        named = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = declared(options, [*omit, *own.parameters])
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=o.default) for name, _, o in added]
        signature = own.replace(parameters=named + keywords)

        @functools.wraps(function)
        def spelt_out(*args: Any, **given: Any) -> Result:
            if unknown := given.keys() - signature.parameters.keys():
                raise TypeError(f"{function.__qualname__}() got an unexpected keyword argument {min(unknown)!r}")
            return function(*args, **{name: about.default for name, _, about in added} | given)

        lines = "\n".join(f"{name} : {about.help}" for name, _, about in added)
        spelt_out.__doc__ = f"{inspect.getdoc(function) or ''}\n\nOther Parameters\n----------------\n{lines}"
        spelt_out.__signature__ = signature  # type: ignore[attr-defined]
        return spelt_out

    return decorate


def _kind(annotation: Any) -> Any:
    kinds = [each for each in get_args(annotation) if each is not NoneType]
    return kinds[0] if isinstance(annotation, UnionType) and len(kinds) == 1 else annotation


def _checked(name: str, kind: Any, about: Option, value: Any) -> Any:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if kind == Names:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        value = () if value is None else tuple(map(str, value if several else [value]))
    elif kind in (int, float):
        if not isinstance(value, numbers.Real) or (kind is int and value % 1 != 0):
            raise InputError(f"{flag(name)} takes a {'whole ' * (kind is int)}number, not {value!r}.")
        value = kind(value)
        check_range(name, value, about.least, about.most)
    elif kind is bool and value not in (True, False):
        raise InputError(f"{name} is True or False, not {value!r}.")
    for each in value if kind == Names else [value]:
        if about.choices and each not in about.choices:
            raise InputError(f"{flag(name)} takes {' or '.join(about.choices)}, not {each!r}.")
    return value


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    """The option that every random method has."""

    seed: int = option(0, "Seed of all random draws.", least=0)
