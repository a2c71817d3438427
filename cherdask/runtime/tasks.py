"""Tasks, and their translation into a Dask graph."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from dask.delayed import Delayed
from dask.task_spec import List, Task, TaskRef

Kind = Literal["share", "step", "batch", "inline"]


class Node(Delayed):
    """A delayed call that knows only its own inputs.

    A plain `Delayed` copies the graph beneath it, which takes quadratic time once batches follow a reduction.
    """

    __slots__ = ("args", "function", "inputs", "kind")

    def __init__(self, key: str, kind: Kind, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        super().__init__(key, None)
        inputs = [task for node in _nodes_in(args) for task in (node.inputs if node.kind == "inline" else [node])]
        for name, value in (("kind", kind), ("function", function), ("args", args), ("inputs", inputs)):
            object.__setattr__(self, name, value)

    @property
    def dask(self) -> dict[str, Task]:
        linked = Linker()
        return {node.key: Task(node.key, node.function, *linked(node.args)) for node in ancestry(self)}


def ancestry(last: Node) -> list[Node]:
    """The node and all the tasks that it depends on, each once."""
    found, unvisited = {last.key: last}, [last]
    while unvisited:
        for node in unvisited.pop().inputs:
            if node.key not in found:
                found[node.key] = node
                unvisited.append(node)
    return list(found.values())


class Linker:
    """Gives arguments as a `Task` takes them: each node, also inside a list, tuple or dict, becomes a reference."""

    def __init__(self, suffix: str = "") -> None:
        self._suffix = suffix
        self._inlined: dict[str, Task] = {}

    def __call__(self, values: Iterable[Any]) -> list[Any]:
        return [self._link(value) for value in values]

    def _link(self, value: Any) -> Any:
        if not isinstance(value, Node):
            parts = value.items() if isinstance(value, dict) else value
            return Task(None, type(value), List(*self(parts))) if any(True for _ in _nodes_in(value)) else value
        if value.kind != "inline":
            return TaskRef(value.key + self._suffix)
        if value.key not in self._inlined:
            self._inlined[value.key] = Task(None, value.function, *self(value.args))
        return self._inlined[value.key]


def _nodes_in(value: Any) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, Delayed):
        raise TypeError(f"{value.key} was not made by share, step, batch, inline or reduce.")
    elif type(value) in (list, tuple, dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _nodes_in(part)
