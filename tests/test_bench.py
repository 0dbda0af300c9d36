"""The GPU benchmarks rarely run, so each is rehearsed here on one small case."""

import jax

from bench import gpu, gpu_model
from bench.gpu_cases import CASES
from bench.gpu_cost import T4


def test_the_measured_benchmark_checks_parity_and_times_its_peers(monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", "gpu")
    case = CASES[0]._replace(batch=240)
    problem = case.problem()
    parity, kernel, search = (
        row_of((case, problem), gpu._REHEARSAL)
        for row_of in (gpu._parity, gpu._kernel, gpu._search)
    )
    assert parity["Tie rule"] == parity["One score in any batch"] == "yes"
    assert kernel["Over plain JAX"].endswith("x")
    assert search["Fitted"].endswith(" of 600")


def test_the_modelled_benchmark_traces_a_kernel_and_a_chunk(monkeypatch):
    def traced(function, *arguments, gpu, trips):
        assert trips("jit(f)/generations/while/body/solver_steps/while") in (0, 5)
        return jax.eval_shape(function, *arguments)

    monkeypatch.setattr(gpu_model, "cost", traced)
    case = CASES[1]._replace(batch=64)
    assert 2 < gpu_model._solver_steps(case) < 10
    assert gpu_model._kernel(case, T4, 5).shape == (64,)
    _, chunk = gpu_model._search(case, {"optimizer": "cs", "population": 4, "repeats": 3}, 2, T4)
    assert chunk.trace.bests.shape == (6, 50)
