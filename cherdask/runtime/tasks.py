"""Tasks, and their translation into a Dask graph."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from dask.delayed import Delayed
from dask.task_spec import List, Task, TaskRef

Kind = Literal["share", "step", "batch"]


class Node(Delayed):
    """A delayed call that knows only its own inputs.

    A plain `Delayed` copies the graph beneath it, which takes quadratic time once batches follow a reduction.
    """

    __slots__ = ("args", "function", "kind")

    def __init__(self, key: str, kind: Kind, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        super().__init__(key, None)
        for name, value in (("kind", kind), ("function", function), ("args", args)):
            object.__setattr__(self, name, value)

    @property
    def dask(self) -> dict[str, Task]:
        return {node.key: Task(node.key, node.function, *linked(node.args)) for node in ancestry(self)}


def ancestry(last: Node) -> list[Node]:
    """The node and all that it depends on, each once."""
    found, unvisited = {last.key: last}, [last]
    while unvisited:
        for node in _nodes_in(unvisited.pop().args):
            if node.key not in found:
                found[node.key] = node
                unvisited.append(node)
    return list(found.values())


def linked(values: Iterable[Any], suffix: str = "") -> list[Any]:
    """Arguments as a `Task` takes them: each node, also inside a list, tuple or dict, becomes a reference."""
    return [_link(value, suffix) for value in values]


def _link(value: Any, suffix: str) -> Any:
    if isinstance(value, Node):
        return TaskRef(value.key + suffix)
    if not any(True for _ in _nodes_in(value)):
        return value
    parts = value.items() if isinstance(value, dict) else value
    return Task(None, type(value), List(*linked(parts, suffix)))


def _nodes_in(value: Any) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, Delayed):
        raise TypeError(f"{value.key} was not made by share, step, batch or reduce.")
    elif type(value) in (list, tuple, dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _nodes_in(part)
