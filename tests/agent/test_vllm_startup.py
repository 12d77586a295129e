import pytest

from doxa.agent.engines.vllm_startup import gpu_share


@pytest.mark.parametrize(
    ("free", "weights", "gpus", "share"),
    [
        (80, 1, 1, 0.9),
        (80, 16, 1, 0.725),
        (60, 16, 1, 0.475),
        (24, 16, 1, 0.287),
        (80, 140, 2, 0.9),
        (80, 140, 1, None),
    ],
)
def test_vllm_leaves_room_for_a_transformers_copy_where_both_fit(free, weights, gpus, share):
    assert gpu_share(free * 10**9, 80 * 10**9, weights * 10**9, gpus) == pytest.approx(share, abs=0.002)
