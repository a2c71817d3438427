"""Options, declared once for a command, its function and its estimator. `--help` reads them without NumPy."""

import inspect
from collections.abc import Callable
from dataclasses import Field, asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self, TypeVar, get_args

from cherdask.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """What an option means and may be. `unset` says what a default of None stands for."""

    help: str
    least: float | None = None
    most: float | None = None
    choices: tuple[str, ...] = ()
    metavar: str | None = None
    unset: str | None = None


def option(default: Any, help: str, **limits: Any) -> Any:
    """A field of `Options`, typed bool, int, float or str, perhaps `| None`. `limits` are those of `Option`."""
    return field(default=default, metadata={"option": Option(help, **limits)})


def flag_of(declared: Field) -> str:
    """The option as a command spells it. A switch that is on by default is `--no-name`."""
    return f"--{'no-' * (declared.default is True)}{declared.name.replace('_', '-')}"


def type_of(declared: Field) -> Any:
    return (get_args(declared.type) or (declared.type,))[0]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of a method's settings. Values are checked, and NumPy's become Python's, so that JSON holds them."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not None or declared.default is not None:
                object.__setattr__(self, declared.name, _checked(declared, plain(value)))

    @classmethod
    def among(cls, values: dict[str, Any]) -> Self:
        """From those of the values that are its own, such as an estimator's `get_params()`."""
        return cls(**{declared.name: values[declared.name] for declared in fields(cls) if declared.name in values})

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: int = option(0, "Seed of all random draws.", least=0)


def plain(value: Any) -> Any:
    """NumPy's numbers, text and arrays as Python's own, also inside lists and dicts."""
    if isinstance(value, dict):
        return {plain(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def takes(*kinds: type[Options]) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature, and in its docstring in place of `{options}`."""

    def spell_out(function: Function) -> Function:
        declared = {each.name: each for kind in kinds for each in fields(kind)}.values()
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=each.type)
            for each in declared
        ]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", "\n".join(map(_doc, declared)))
        return function

    return spell_out


def _doc(declared: Field) -> str:
    rule: Option = declared.metadata["option"]
    choices = f" One of {', '.join(rule.choices)}." if rule.choices else ""
    unset = f" By default, {rule.unset}." if rule.unset else ""
    return f"{declared.name} : {'if False: ' * (declared.default is True)}{rule.help}{choices}{unset}"


def _checked(declared: Field, value: Any) -> Any:
    rule: Option = declared.metadata["option"]
    kind = type_of(declared)
    if kind is bool:
        allowed, wanted = value in (True, False), "True or False"
    elif kind is str:
        allowed = value in rule.choices if rule.choices else isinstance(value, str)
        wanted = f"one of {', '.join(rule.choices)}" if rule.choices else "text"
    else:
        allowed = (
            isinstance(value, Integral if kind is int else Real)
            and (rule.least is None or value >= rule.least)  # type: ignore[operator]
            and (rule.most is None or value <= rule.most)  # type: ignore[operator]
        )
        wanted = f"a {'whole ' * (kind is int)}number{_span(rule)}"
    if not allowed:
        raise InputError(f"{flag_of(declared)} must be {wanted}, not {value!r}.")
    return kind(value)


def _span(rule: Option) -> str:
    if rule.least is None:
        return "" if rule.most is None else f" up to {rule.most:,}"
    return f" from {rule.least:,} up" if rule.most is None else f" between {rule.least:,} and {rule.most:,}"
