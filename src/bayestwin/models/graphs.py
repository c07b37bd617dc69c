"""Evaluate PyTensor graphs without waiting for a compiler, and recognise a graph seen before."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, Variable, clone_replace, vectorize_graph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.tensor import TensorType, tensor

# Plain numpy calls. Without the stabilising rewrites, log(1 − sigmoid(50)) would be −inf.
MODE = pytensor.compile.mode.get_mode("FAST_COMPILE").including("canonicalize", "stabilize")
LARGEST_CONSTANT = 100_000  # a graph with more numbers than this baked in is not worth keeping
KEPT = 64
_compiled: dict[str, Callable[..., list[np.ndarray]]] = {}
_one_at_a_time = threading.RLock()  # a compiled function keeps its working values in itself


def shared_inputs(outputs: Sequence[Variable]) -> list[SharedVariable]:
    return [root for root in graph_inputs(outputs) if isinstance(root, SharedVariable)]


def fingerprint(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> str | None:
    """Equal for graphs that compute the same function of `inputs`; None where that cannot be known."""
    names: dict[Variable, Any] = {variable: i for i, variable in enumerate(inputs)}
    lines: list[Any] = [repr(variable.type) for variable in inputs]
    for root in graph_inputs(outputs):
        if isinstance(root, Constant):
            if np.size(root.data) > LARGEST_CONSTANT:
                return None
            data = root.data
            content = (data.shape, data.tobytes()) if isinstance(data, np.ndarray) else data
            names[root] = hashlib.sha256(repr((root.type, content)).encode()).hexdigest()
    for step, node in enumerate(toposort(outputs, blockers=inputs)):
        operation = _describe(node.op)
        if operation is None:
            return None
        lines.append((operation, [names[variable] for variable in node.inputs]))
        names |= {variable: (step, i) for i, variable in enumerate(node.outputs)}
    lines.append([names[variable] for variable in outputs])
    return hashlib.sha256(repr(lines).encode()).hexdigest()


def _describe(op: Any) -> Any:
    """An operation is known by its class and its properties, unless it holds a user's code or a loop."""
    kind = type(op)
    if hasattr(op, "core_op"):
        inner = _describe(op.core_op)
        return inner and (kind.__name__, op.signature, inner)
    if hasattr(op, "scalar_op"):
        inner = _describe(op.scalar_op)
        return inner and (kind.__name__, getattr(op, "axis", None), str(op), inner)
    if isinstance(op, pytensor.compile.builders.OpFromGraph):
        inner = fingerprint(op.inner_inputs, op.inner_outputs)
        return inner and (kind.__module__, kind.__name__, inner)
    if not kind.__module__.startswith(("pytensor.", "pymc.")) or hasattr(op, "inner_outputs"):
        return None
    if isinstance(op, pytensor.compile.ops.FromFunctionOp) or hasattr(op, "_random_fn"):
        return None
    return kind.__module__, kind.__name__, str(op), [getattr(op, p) for p in getattr(op, "__props__", ())]


def evaluator(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Callable[..., list[np.ndarray]]:
    """A function from `inputs` to `outputs`, on today's `pm.Data`. Random graphs take `rng=`."""
    shared = shared_inputs(outputs)
    key = fingerprint([*inputs, *shared], outputs)
    function = _compiled.get(key or "")
    if function is None:
        slots = [variable.type() for variable in shared]
        graphs = clone_replace(list(outputs), dict(zip(shared, slots, strict=True)))
        function = pm.compile([*inputs, *slots], graphs, mode=MODE, on_unused_input="ignore")
        function.trust_input = True
        if key:
            if len(_compiled) >= KEPT:
                _compiled.clear()
            _compiled[key] = function
    data = [v.get_value(borrow=True) if isinstance(v.type, TensorType) else None for v in shared]
    dtypes = [variable.type.dtype for variable in inputs]

    def evaluate(*values: Any, rng: Any = None) -> list[np.ndarray]:
        arrays = (np.asarray(value, dtype) for value, dtype in zip(values, dtypes, strict=True))
        with _one_at_a_time, np.errstate(all="ignore"):
            return function(*arrays, *(rng.spawn(1)[0] if d is None and rng else d for d in data))

    return evaluate


def batch_evaluator(
    inputs: Sequence[Variable], outputs: Sequence[Variable]
) -> Callable[..., list[np.ndarray]]:
    """Like `evaluator`, for many points at once: they lie along a new first axis."""
    batched = {v: tensor(dtype=v.type.dtype, shape=(None, *v.type.shape)) for v in inputs}
    function = evaluator(list(batched.values()), vectorize_graph(list(outputs), batched))

    def evaluate(*values: np.ndarray) -> list[np.ndarray]:
        return [
            result if result.ndim > output.ndim else np.broadcast_to(result, (len(values[0]), *result.shape))
            for result, output in zip(function(*values), outputs, strict=True)
        ]

    return evaluate
