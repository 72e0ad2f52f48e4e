"""These need a GPU, PyTorch, CuPy and JAX. Run them by `pytest -m gpu`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.gpu


@pytest.fixture(params=[1, 80])
def x(request, rows):
    """Few enough rows for the general kernel, and enough for the rules' own."""
    rows[3, 0] = np.nan
    return np.tile(rows, (request.param, 1))


def test_an_array_goes_through_the_gpu(rules, x):
    for method in (rules.evaluate, rules.intervals):
        assert_array_equal(method(x, backend="cuda"), method(x, backend="cpu"))


def test_a_torch_tensor_stays_on_its_device_and_its_stream(rules, x):
    import torch

    given = torch.from_numpy(x).cuda()
    rules.evaluate(given)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        late = torch.zeros_like(given)
        torch.cuda._sleep(200_000_000)
        late += given
        answers = rules.evaluate(late.requires_grad_())
        assert answers.is_cuda and not torch.cuda.current_stream().query()
        assert_array_equal(answers.cpu(), rules.evaluate(x))
    assert_array_equal(rules.intervals(given.double()[::2]).cpu(), rules.intervals(x[::2]))
    assert_array_equal(rules.evaluate(given[1:]).cpu(), rules.evaluate(x[1:]))
    assert rules.strengths(given[:9]).is_cuda and not rules.evaluate(given.cpu()).is_cuda
    assert rules.evaluate(given[:0]).shape == (0, 3)


def test_cupy_and_jax_arrays_stay_on_their_device(rules, x):
    import cupy
    import jax

    with cupy.cuda.Stream(non_blocking=True):
        assert_array_equal(rules.evaluate(cupy.asarray(x)).get(), rules.evaluate(x))
    given = jax.numpy.asarray(x)
    first, second = rules.evaluate(given), rules.evaluate(given[::-1])
    assert first.devices() == given.devices()
    assert_array_equal(first, rules.evaluate(x))
    assert_array_equal(second, rules.evaluate(x[::-1]))
    assert_array_equal(rules.intervals(given), rules.intervals(x))
