"""The kernels of the `gpu` stage as CUDA C. Each takes the same parameters as it does in PTX."""

from __future__ import annotations

import math
from string import Template

from xdsl.dialects import llvm
from xdsl.dialects.builtin import MemRefType, ModuleOp, VectorType, f32, f64, i32
from xdsl.ir import BlockArgument, Operation, SSAValue

from ...dialects.text import located
from ...dialects.upstream import gpu, nvgpu
from ...runtime.errors import TenloomError
from ...runtime.names import Names
from ..c import arithmetic, statements, vectors
from ..c import expressions as c
from ..c.expressions import Expr, Range
from ..c.languages import CUDA, harmless
from ..c.prototypes import is_only_read
from ..c.writer import Buffer, File, Printer, Value, Writer, const_if, listed, sizes_of
from ..loops.editing import device_functions
from ..loops.outline_parallel import NOALIAS
from ..to_llvm.types import byte_size, element, lanes
from ..to_llvm.vectors import stated_alignment
from .device.to_nvvm import failure_messages, require_butterfly, require_four_matrices
from .threads.memory import ALIGNMENT

_LANES = "template <class T, int n> struct alignas(n * sizeof(T)) tl_lanes { T at[n]; };"
# The characters that the lanes of a store may take on its line, before they get variables.
_LONGEST_LANES = 60
_PAIR = """static __device__ inline int32_t tl_pair({type} low, {type} high) {{
  return {bits}(low) | (uint32_t){bits}(high) << 16;
}}"""
_MMA = Template("""static __device__ inline void tl_mma_$dtype(
    float &c0, float &c1, float &c2, float &c3,
    int32_t a0, int32_t a1, int32_t a2, int32_t a3, int32_t b0, int32_t b1) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.$dtype.$dtype.f32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)
               : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}""")
_LDMATRIX = Template("""template <class T>
static __device__ inline tl_lanes<T, 8> $name(const T *row) {
  tl_lanes<T, 8> pairs;
  uint32_t *words = (uint32_t *)pairs.at;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4$turn.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"((uint32_t)__cvta_generic_to_shared(row))
               : "memory");
  return pairs;
}""")
_MATRIX_PRODUCTS = {
    "llvm.nvvm.mma.m16n8k16.row.col.f32.f32": "f16",
    "llvm.nvvm.mma.m16n8k16.row.col.bf16": "bf16",
}


def cuda_source(module: ModuleOp) -> str:
    file, names = File(CUDA, _PRINTERS), Names()
    kernels: list[str] = []
    for function in device_functions(module):
        with located(function):
            name = names.fresh(harmless(function.sym_name.data))
            kernels.append(_KernelWriter(file).kernel(function, name))
    return file.text(kernels)


class _KernelWriter(Writer):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.status = ""
        self.failures: dict[str, str] = {}
        """The parameter that stands for each message."""

    def fail(self, condition: Expr, message: str) -> None:
        with self.braces(f"if ({condition})"):
            self.line(f"*{self.status} = {self.failures[message]};  // {c.string(message)}")
            self.line("return;")

    def kernel(self, function: gpu.FuncOp, name: str) -> str:
        parameters = [
            text for each in function.parameters for text in self._parameter(function, each)
        ]
        if messages := failure_messages(function):
            self.status = self.name("status")
            self.failures = {message: self.name("failure") for message in messages}
            parameters.append(f"volatile int64_t *{self.status}")
            parameters += [f"int64_t {each}" for each in self.failures.values()]
        if len(function.body.blocks) != 1:
            raise TenloomError("cannot print a kernel that has branches: use scf")
        with self.scope():
            for buffer in function.workgroup:
                self.values[buffer] = statements.array(self, buffer, "__shared__ ")
            self.block(function.body.block, lambda end: None)
        size = function.known_block_size
        bounds = "" if size is None else f" __launch_bounds__({math.prod(size.get_values())})"
        return self.finish(f'extern "C" __global__ void{bounds}\n{listed(name, parameters)}')

    def _parameter(self, function: gpu.FuncOp, value: BlockArgument) -> list[str]:
        name = self.name(value.name_hint)
        if not isinstance(value.type, MemRefType):
            return self.number_parameter(value, name)
        sizes = [Expr(self.name(f"{name}_size")) for _ in self.part_types(value.type)[1:]]
        type_ = const_if(is_only_read(value, {}), CUDA.type_of(value.type.element_type))
        self.values[value] = Buffer(Expr(name), type_, sizes_of(value.type, sizes))
        restrict = "__restrict__ " if NOALIAS in function.attributes_of(value).data else ""
        return [f"{type_} *{restrict}{name}", *(f"int64_t {it}" for it in sizes)]


def _position(variable: str, writer: Writer, op: gpu.IdOp) -> None:
    source = Expr(f"{variable}.{op.dimension.data}")
    position = writer.variable("int64_t", op.results[0].name_hint, source)
    writer.values[op.results[0]] = position._replace(range=Range.NATURAL)


def _shuffle(writer: Writer, op: gpu.ShuffleOp) -> None:
    require_butterfly(op)
    other = c.call("__shfl_xor_sync", Expr("0xffffffff"), *writer.scalars([op.value, op.offset]))
    writer.values[op.results[0]] = writer.kept(other, op.value.type)


def _whole_vector(writer: Writer, op: Operation, value: SSAValue) -> str | None:
    """The type through which one instruction moves a vector, if its address is aligned for that."""
    size = lanes(value.type) * byte_size(value.type)
    if size.bit_count() > 1 or size > min(stated_alignment(op), ALIGNMENT):
        return None
    writer.file.definitions["tl_lanes"] = _LANES
    return f"tl_lanes<{CUDA.type_of(element(value.type))}, {lanes(value.type)}>"


def _load(writer: Writer, op: Operation) -> Value:
    (base, *indices), (result,) = op.operands, op.results
    if (type_ := _whole_vector(writer, op, result)) is None:
        return vectors.load(writer, op)
    place = writer.buffer(base).element(writer.scalars(indices))
    whole = writer.variable(type_, result.name_hint, Expr(f"*(const {type_} *)&{place}"))
    items = (Expr(f"{whole}.at[{lane}]", is_cheap=True) for lane in range(lanes(result.type)))
    return [writer.file.fitted(item, element(result.type)) for item in items]


def _store(writer: Writer, op: Operation) -> None:
    value, base, *indices = op.operands
    if (type_ := _whole_vector(writer, op, value)) is None:
        vectors.store(writer, op)
        return
    items, scalar = writer.lanes(value), element(value.type)
    if scalar not in (f32, f64, *CUDA.narrow_floats):  # Braces refuse to narrow an `int`.
        items = [c.cast(CUDA.type_of(scalar), item) for item in items]
    if sum(len(item.text) for item in items) > _LONGEST_LANES:
        items = [writer.kept(item, scalar) for item in items]
    place = writer.buffer(base).element(writer.scalars(indices))
    writer.line(f"*({type_} *)&{place} = {{{{{', '.join(map(str, items))}}}}};")


def _load_matrices(writer: Writer, op: nvgpu.LdMatrixOp) -> Value:
    require_four_matrices(op)
    turn = ".trans" if op.transpose.value.data else ""
    name, scalar = f"tl_ldmatrix{turn.replace('.', '_')}", element(op.result.type)
    writer.file.definitions["tl_lanes"] = _LANES
    writer.file.definitions[name] = _LDMATRIX.substitute(name=name, turn=turn)
    row = writer.buffer(op.source).element(writer.scalars(op.indices))
    whole = writer.variable("auto", "pairs", Expr(f"{name}(&{row})"))
    count = op.result.type.element_count()
    return [
        writer.file.fitted(Expr(f"{whole}.at[{it}]", is_cheap=True), scalar) for it in range(count)
    ]


def _pair(writer: Writer, value: SSAValue) -> Expr:
    """Two 16-bit floats as the bits of one register."""
    type_ = CUDA.type_of(element(value.type))
    bits = f"__{type_.removeprefix('__').removeprefix('nv_')}_as_ushort"
    writer.file.definitions[f"tl_pair{type_}"] = _PAIR.format(type=type_, bits=bits)
    return c.call("tl_pair", *writer.lanes(value))


def _bitcast(writer: Writer, op: Operation) -> Value:
    (source,), (result,) = op.operands, op.results
    if element(source.type) in CUDA.narrow_floats and result.type == VectorType(i32, [1]):
        return [_pair(writer, source)]
    return vectors.bitcast(writer, op)


def _matrix_product(writer: Writer, op: llvm.CallIntrinsicOp) -> None:
    if (dtype := _MATRIX_PRODUCTS.get(op.intrin.data)) is None:
        raise TenloomError(f"cannot print '{op.intrin.data}' as CUDA C")
    writer.file.definitions[f"tl_mma_{dtype}"] = _MMA.substitute(dtype=dtype)
    factors = [_pair(writer, it) if dtype == "f16" else writer.scalar(it) for it in op.args[:6]]
    sums = [writer.variable("float", "sum", writer.scalar(it)) for it in op.args[6:]]
    writer.line(f"{c.call(f'tl_mma_{dtype}', *sums, *factors)};")
    writer.values[op.results[0]] = sums


_PRINTERS: dict[str, Printer] = {
    **arithmetic.PRINTERS,
    **statements.PRINTERS,
    **vectors.PRINTERS,
    "vector.load": _load,
    "vector.store": _store,
    "gpu.thread_id": lambda writer, op: _position("threadIdx", writer, op),
    "gpu.block_id": lambda writer, op: _position("blockIdx", writer, op),
    "gpu.barrier": lambda writer, op: writer.line("__syncthreads();"),
    "gpu.shuffle": _shuffle,
    "nvgpu.ldmatrix": _load_matrices,
    "vector.shape_cast": lambda writer, op: writer.lanes(op.source),
    "vector.bitcast": _bitcast,
    "llvm.call_intrinsic": _matrix_product,
    "llvm.extractvalue": lambda writer, op: writer.lanes(op.container)[op.position.get_values()[0]],
}
