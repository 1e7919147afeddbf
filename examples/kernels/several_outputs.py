"""Two results from one loop nest, and the same from two nests that a schedule merges."""

import numpy as np

import tenloom
from tenloom import te, tir

shape = te.var("rows"), te.var("columns")
first, second = te.placeholder(shape, name="first"), te.placeholder(shape, name="second")

both = te.compute(shape, lambda y, x: (first[y, x] * 3, second[y, x] + 5), name="both")
together = te.create_prim_func([first, second, *both])

tripled = te.compute(shape, lambda y, x: first[y, x] * 3, name="tripled")
raised = te.compute(shape, lambda y, x: second[y, x] + 5, name="raised")
apart = te.create_prim_func([first, second, tripled, raised])

sch = tir.Schedule(apart)
sch.merge(sch.get_loops("tripled")[-1], sch.get_loops("raised")[-1])

a, b = np.random.default_rng(0).random((2, 6, 11), dtype=np.float32)
for program in (together, apart, sch.mod):
    tenloom.lower(program).show()
    results = np.empty((2, 6, 11), np.float32)
    tenloom.build(program)(a, b, *results)
    np.testing.assert_array_equal(results, [a * 3, b + 5])
