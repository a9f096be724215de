"""The CUDA source of a trace.

An item is shared among some threads, its lanes. In each pass over the elements, a lane strides
through its item and writes partial results of its own, which a second kernel folds into fewer
lanes, down to one. A last kernel computes each item's outputs. No thread waits for another, so the
order of every sum is fixed, and the same source runs on a CPU as a loop over thread indices.

Every argument is 64 bits wide. Results are laid out as [reduction][item][lane].
"""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .access import Pattern
from .symbolic import Node, Question, trace

OPTIONS = ("--fmad=false",)
"""A product is rounded before it is added, so that a·b − b·a is 0."""

PRELUDE = """\
typedef long long Index;

template <class T, int n> struct alignas(n * sizeof(T)) Pack { T at[n]; };

struct Bool {
  unsigned char bits;
  __device__ operator double() const { return bits != 0; }
};

// The fields go to their places in a double, and a factor makes up for the exponent's bias.
template <int digits> struct Short {
  unsigned short bits;
  __device__ operator double() const {
    const Index size = bits & 0x7fff, top = 0x7fff >> digits;
    const Index special = size >> digits == top ? 0x7ffLL << 52 : 0;
    const double factor = __longlong_as_double((2046 - top / 2) << 52);
    return __longlong_as_double(size << (52 - digits) | special) * (bits >> 15 ? -factor : factor);
  }
};
typedef Short<10> Half;
typedef Short<7> BFloat;

__device__ inline double plus(double a, double b) { return a + b; }
__device__ inline double larger(double a, double b) { return a > b || a != a ? a : b; }
"""

_NOTHING = {"plus": "0.0", "larger": "__longlong_as_double(-(1LL << 52))"}  # the second is −inf


class Kernel(NamedTuple):
    name: str
    text: str
    """It follows `PRELUDE`."""


class Pass(NamedTuple):
    reductions: int

    read: Kernel
    """(items, lanes, out, size, *the earlier passes' totals, *addresses, *`Walk.numbers`)"""

    fold: Kernel
    """(items, lanes, out, the number of lanes so far, their results)"""


class Program(NamedTuple):
    passes: tuple[Pass, ...]

    finish: Kernel
    """(items, 1, size, *every pass's totals, *outputs)"""


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _loop(head: str, body: list[str], unroll: str = "") -> list[str]:
    return [f"#pragma unroll {unroll}".strip(), f"for ({head}) {{", *_indented(body), "}"]


def _kernel(role: str, parameters: list[str], body: list[str]) -> Kernel:
    start = [
        "const Index thread = (Index)blockIdx.x * blockDim.x + threadIdx.x;",
        "const Index item = thread / lanes;",
        "if (item >= items) return;",
    ]
    head = ", ".join(["Index items", "Index lanes", *parameters])
    text = "\n".join([f"({head}) {{", *_indented(start + body), "}\n"])
    name = f"{role}_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return Kernel(name, f'extern "C" __global__ void {name}{text}')


def _reducing(joins: Sequence[str], loop: list[str]) -> list[str]:
    """`loop`, which updates r0, r1 …, between their start and their way out."""
    return [
        *[f"double r{k} = {_NOTHING[join]};" for k, join in enumerate(joins)],
        *loop,
        *[f"out[{k} * items * lanes + thread] = r{k};" for k in range(len(joins))],
    ]


def _fold(joins: Sequence[str]) -> Kernel:
    steps = [f"r{k} = {join}(r{k}, in[({k} * items + item) * before + j]);" for k, join in enumerate(joins)]
    loop = _loop("Index j = thread % lanes; j < before; j += lanes", steps, "8")
    parameters = ["double* __restrict__ out", "Index before", "const double* __restrict__ in"]
    return _kernel("fold", parameters, _reducing(joins, loop))


def _positions(counter: str, axes: range) -> list[str]:
    """The position along each of `axes`, from a flat counter."""
    lines = []
    for axis in reversed(axes[1:]):
        lines.append(
            f"const Index i{axis} = {counter} % length{axis}, above{axis} = {counter} / length{axis};"
        )
        counter = f"above{axis}"
    return lines + [f"const Index i{axis} = {counter};" for axis in axes[:1]]


def _loads(pattern: Pattern) -> tuple[list[str], dict[str, str]]:
    """The lines that fetch a pack, and the C for each real number of its `k`-th element."""
    last = pattern.item_axes + pattern.element_axes - 1
    lines: list[str] = []
    elements: dict[str, str] = {}
    for s, (stored, packed) in enumerate(zip(pattern.formats, pattern.packed, strict=True)):
        offset = " + ".join([f"i{axis} * stride{s}_{axis}" for axis in range(last + 1)])
        address, parts = f"source{s} + {offset} * {pattern.width}", len(stored.signs)
        if packed:
            pack = f"Pack<{stored.ctype}, {parts * pattern.width}>"
            lines.append(f"const {pack} pack{s} = *(const {pack}*)({address});")
        for part, sign in enumerate(stored.signs):
            alone = f"((const {stored.ctype}*)({address} + k * stride{s}_{last}))[{part}]"
            value = f"pack{s}.at[{parts} * k + {part}]" if packed else alone
            elements[f"element{len(elements)}"] = f"{sign}(double){value}"
    return lines, elements


class _Writer:
    def __init__(self, nodes: tuple[Node, ...], outputs: tuple[int, ...]) -> None:
        self.nodes, self.outputs = nodes, outputs
        reductions = [index for index in self._needed(outputs, True) if nodes[index].reduces]
        count = max([nodes[index].passes for index in reductions])
        self.passes = [[index for index in reductions if nodes[index].passes == p + 1] for p in range(count)]

    def _needed(self, roots: Iterable[int], through_reductions: bool) -> list[int]:
        needed = set(roots)
        for index in reversed(range(len(self.nodes))):
            if index in needed and (through_reductions or not self.nodes[index].reduces):
                needed.update(self.nodes[index].inputs)
        return sorted(needed)

    def _define(
        self, roots: Sequence[int], elements: dict[str, str]
    ) -> tuple[list[str], list[str], list[str]]:
        """The lines for each item and for each element that give `roots`, and the names of those."""
        names = {index: f"v{number}" for number, index in enumerate(self._needed(roots, False))}
        per_item: list[str] = []
        per_element: list[str] = []
        for index, name in names.items():
            node = self.nodes[index]
            if node.reduces:
                code = f"totals{node.passes - 1}[{self.passes[node.passes - 1].index(index)} * items + item]"
            else:
                code = elements.get(node.code) or node.code.format(*[names[i] for i in node.inputs])
            (per_element if node.varies else per_item).append(f"const double {name} = {code};")
        return per_item, per_element, [names[index] for index in roots]

    def _known(self, passes: int) -> list[str]:
        return ["Index size", *[f"const double* __restrict__ totals{p}" for p in range(passes)]]

    def one_pass(self, number: int, pattern: Pattern) -> Pass:
        reductions = [self.nodes[index] for index in self.passes[number]]
        joins = [node.code for node in reductions]
        loads, elements = _loads(pattern)
        per_item, per_element, terms = self._define([node.inputs[0] for node in reductions], elements)
        per_element += [f"r{k} = {join}(r{k}, {terms[k]});" for k, join in enumerate(joins)]
        axes, sources = range(pattern.item_axes + pattern.element_axes), range(len(pattern.formats))
        per_pack = [
            *_positions("j", axes[pattern.item_axes :]),
            *loads,
            *_loop(f"int k = 0; k < {pattern.width}; ++k", per_element),
        ]
        loop = _loop(f"Index j = thread % lanes; j < size / {pattern.width}; j += lanes", per_pack, "2")
        parameters = [
            "double* __restrict__ out",
            *self._known(number),
            *[f"const char* __restrict__ source{s}" for s in sources],
            *[f"Index length{axis}" for axis in axes],
            *[f"Index stride{s}_{axis}" for s in sources for axis in axes],
        ]
        body = [*_positions("item", axes[: pattern.item_axes]), *per_item, *_reducing(joins, loop)]
        return Pass(len(joins), _kernel("read", parameters, body), _fold(joins))

    def finish(self) -> Kernel:
        lines, _, names = self._define(self.outputs, {})
        parameters = [*self._known(len(self.passes)), *[f"double* out{k}" for k in range(len(names))]]
        return _kernel("finish", parameters, lines + [f"out{k}[item] = {v};" for k, v in enumerate(names)])


@functools.lru_cache(maxsize=512)
def program(question: Question, pattern: Pattern) -> Program:
    traced = trace(question)
    writer = _Writer(traced.nodes, traced.outputs)
    return Program(tuple([writer.one_pass(p, pattern) for p in range(len(writer.passes))]), writer.finish())
