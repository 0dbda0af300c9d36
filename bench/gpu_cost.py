"""Compile a program for an NVIDIA GPU that is not there, and model how long it would take.

The compiler is XLA's own, so errors, launches and memory are facts. The time is a model: XLA's
estimate for each operation, a fixed time for each launch, and one for each wait for the host.
"""

import math
import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace

import jax
from jax.experimental import topologies
from jax.sharding import SingleDeviceSharding

LAUNCH_US = 4.0
WAIT_US = 10.0  # the host reads a loop's condition, or a branch's index, from the device


@dataclass(frozen=True)
class GPU:
    """From NVIDIA's data sheets."""

    name: str
    capability: tuple[int, int]
    cores: int
    units: int  # float32 units in a core
    ghz: float
    threads: int
    shared_bytes: int
    block_bytes: int
    cache_mb: int
    gb_per_second: int
    gib: int

    @property
    def target(self):
        facts = {
            "threads_per_block_limit": 1024,
            "threads_per_warp": 32,
            "threads_per_core_limit": self.threads,
            "shared_memory_per_block": 48 * 1024,
            "shared_memory_per_core": self.shared_bytes,
            "shared_memory_per_block_optin": self.block_bytes,
            "core_count": self.cores,
            "fpus_per_core": self.units,
            "block_dim_limit_x": 2**31 - 1,
            "block_dim_limit_y": 2**16 - 1,
            "block_dim_limit_z": 2**16 - 1,
            "memory_bandwidth": self.gb_per_second * 10**9,
            "l2_cache_size": self.cache_mb * 2**20,
            "clock_rate_ghz": self.ghz,
            "device_memory_size": self.gib * 2**30,
            "registers_per_core_limit": 2**16,
            "registers_per_block_limit": 2**16,
            "cuda_compute_capability": "{{ major: {} minor: {} }}".format(*self.capability),
        }
        info = " ".join(f"{name}: {value}" for name, value in facts.items())
        return (
            f'gpu_device_info {{ {info} }} platform_name: "CUDA" '
            f'device_description_str: "{self.name}" dnn_version_info {{ major: 9 minor: 7 }} '
            "runtime_version { major: 12 minor: 8 }"
        )


H100 = GPU("NVIDIA H100 80GB HBM3", (9, 0), 132, 128, 1.98, 2048, 233472, 232448, 50, 3352, 79)
T4 = GPU("Tesla T4", (7, 5), 40, 64, 1.59, 1024, 65536, 65536, 4, 320, 15)

_COSTLESS = {
    *("parameter", "constant", "bitcast", "tuple", "get-tuple-element"),
    *("after-all", "opt-barrier"),
}
_COMPUTATION = re.compile(r"^(ENTRY|%\S+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"\s+(?:ROOT )?%(\S+) = (\(.*?\)|\S+) ([\w-]+)\((.*?)\)(?:, |$)")
_ARRAY = re.compile(r"(?:pred|[a-z]+(\d+))\[([\d,]*)\]")


@dataclass
class Cost:
    """One call of a program."""

    compile_seconds: float
    bytes: int  # arguments, results and temporaries
    launches: float = 0
    waits: float = 0
    by_operation: Counter = field(default_factory=Counter)  # microseconds

    @property
    def seconds(self):
        return (self.by_operation.total() + self.waits * WAIT_US) * 1e-6

    def profile(self, count=8):
        return "\n".join(f"{us:10,.0f} us  {op}" for op, us in self.by_operation.most_common(count))


def cost(function, *arguments, gpu, trips):
    """Model `jax.jit(function)(*arguments)`, of whose arguments only the shapes matter.

    Args:
        trips: Gives the length of a loop that depends on data, from JAX's name for that loop.
    """
    program, seconds = _compiled(function, arguments, gpu)
    used = program.memory_analysis()
    sizes = (used.argument_size_in_bytes, used.output_size_in_bytes, used.temp_size_in_bytes)
    total = Cost(seconds, sum(sizes))
    if gpu.capability < (9, 0):  # XLA estimates nothing older, so Hopper stands in at its rates
        program, _ = _compiled(function, arguments, replace(gpu, capability=(9, 0)))
    _Walk(dict(_COMPUTATION.findall(program.as_text())), gpu, trips, total).visit("ENTRY", 1)
    return total


def _compiled(function, arguments, gpu):
    topology = topologies.get_topology_desc(
        platform="cuda", target_config=gpu.target, topology="1x1x1"
    )
    there = SingleDeviceSharding(topology.devices[0])
    shapes = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=there),
        jax.eval_shape(lambda: arguments),
    )
    options = {"xla_gpu_collect_cost_model_stats": gpu.capability >= (9, 0)}
    start = time.process_time()
    program = jax.jit(function, compiler_options=options).lower(*shapes).compile()
    return program, time.process_time() - start


@dataclass
class _Walk:
    """Adds up a compiled program's text, computation by computation."""

    computations: dict
    gpu: GPU
    trips: object
    total: Cost

    def visit(self, computation, times):
        shapes = {}
        for line in self.computations[computation].splitlines():
            result, shape, operation, operands = _INSTRUCTION.match(line).groups()
            shapes[result] = shape
            label = _found(r'op_name="(.*?)"', line) or ""
            if operation == "while":
                self._loop(line, label, times)
            elif operation == "conditional":
                branches = _found(r"branch_computations=\{(.*?)\}", line).split(", ")
                self.visit(max(branches, key=lambda each: len(self.computations[each])), times)
                self.total.waits += times
            elif operation == "call":
                self.visit(_found(r"to_apply=(%[\w.-]+)", line), times)
            elif operation not in _COSTLESS and not operation.endswith("-done"):
                inputs = [shapes.get(each, "") for each in re.findall(r"%([\w.-]+)", operands)]
                microseconds = LAUNCH_US + self._work(line, shape, inputs)
                self.total.launches += times
                self.total.by_operation[f"{result} {shape[:44]} {label[-44:]}"] += (
                    times * microseconds
                )

    def _loop(self, line, label, times):
        known = _found(r'"known_trip_count":\{"n":"(\d+)"', line)
        rounds = int(known) if known else self.trips(label)
        self.visit(_found(r"body=(%[\w.-]+)", line), times * rounds)
        if not known:  # the condition is read once more than the body runs
            self.visit(_found(r"condition=(%[\w.-]+)", line), times * (rounds + 1))
            self.total.waits += times * (rounds + 1)

    def _work(self, line, shape, inputs):
        """XLA's estimate or, for a library's call, the time to move its bytes.

        A product takes at least the time of its multiplications, at the float32 peak.
        """
        gpu, estimate = self.gpu, _found(r'"exec_time_us":([\d.e+-]+)', line)
        moving = sum(map(_bytes, (shape, *inputs))) / (gpu.gb_per_second * 1e3)
        multiplying = self._multiplications(line, shape, inputs) / (
            gpu.cores * gpu.units * gpu.ghz * 1e3
        )
        return max(float(estimate) if estimate else moving, multiplying)

    def _multiplications(self, line, shape, inputs):
        if axes := _found(r'"lhs_contracting_dimensions":\[(.*?)\]', line):
            return _product_size(shape, inputs[0], axes)
        fused = self.computations.get(_found(r"calls=(%[\w.-]+)", line), "")
        for inner in fused.splitlines():
            if axes := _found(r"lhs_contracting_dims=\{(.*?)\}", inner):
                _, result, _, operands = _INSTRUCTION.match(inner).groups()
                left = re.escape(re.search(r"%[\w.-]+", operands)[0])
                return _product_size(result, _found(rf"{left} = (\S+)", fused), axes)
        return 0


def _found(pattern, text):
    match = re.search(pattern, text)
    return match and match[1]


def _sizes(dimensions):
    return [int(size) for size in re.findall(r"\d+", dimensions)]


def _product_size(result, left, axes):
    cells, lengths = (_sizes(_ARRAY.search(shape)[2]) for shape in (result, left))
    return math.prod(cells) * math.prod(lengths[axis] for axis in _sizes(axes))


def _bytes(shape):
    arrays = _ARRAY.findall(shape)
    return sum(max(int(bits or 8) // 8, 1) * math.prod(_sizes(sizes)) for bits, sizes in arrays)
