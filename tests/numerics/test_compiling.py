import math

import pytest

from simulation_infrastructure.numerics.compiling import exact_kernel, kernel, on_first_compile


def without_a_source_file(expression):
    """numba cannot cache such a function, as in an install with nowhere to write."""
    return eval(f"lambda a, b: {expression}")


@pytest.mark.parametrize("compiler", [kernel, exact_kernel])
def test_kernels_divide_as_numpy_does_even_with_nowhere_to_cache(compiler):
    divide = compiler(without_a_source_file("a / b"))
    assert divide(1.0, 0.0) == math.inf
    assert math.isnan(divide(0.0, 0.0))


def test_exact_kernels_keep_the_order_of_sums():
    assert exact_kernel(without_a_source_file("(a + b) - b"))(1.0, 1e20) == 0


def test_compiling_is_announced_once_and_only_when_it_happens():
    add, calls = kernel(without_a_source_file("a + b")), []
    with on_first_compile(lambda: calls.append("cold")):
        add(1.0, 2.0)
        add(1, 2)
    with on_first_compile(lambda: calls.append("warm")):
        add(3.0, 4.0)
    assert calls == ["cold"]
