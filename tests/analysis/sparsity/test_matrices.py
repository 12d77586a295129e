"""Fused matrices, each against what the model computes with them."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.fisher import Sample, rankings
from doxa.analysis.sparsity.masks import Perturber
from doxa.analysis.sparsity.matrices import find_matrices
from doxa.simulator import InputError, Monitor

SIZES = {"vocab_size": 50, "num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 4, "pad_token_id": 0}
GROUPED = {"intermediate_size": 24, "num_key_value_heads": 2, "head_dim": 8}
EXPERTS = GROUPED | {"num_local_experts": 2, "num_experts_per_tok": 2}


def built(architecture, **sizes):
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **SIZES, **sizes, initializer_range=0.2)
    return PooledModel(architecture, None, AutoModelForCausalLM.from_config(config).eval(), None)


def feed_forward(lm, expert):
    found = {matrix.kind: matrix for matrix in find_matrices(lm) if matrix.expert == expert}
    return [found[kind].weights(lm.model) for kind in ("gate", "up", "down")]


def test_gpt_osss_gate_and_up_take_turns():
    lm, inputs = built("gpt_oss", **EXPERTS), torch.randn(3, 32)
    experts, (gate, up, down) = lm.model.model.layers[0].mlp.experts, feed_forward(lm, 1)
    gated, raised = (inputs @ gate.T).clamp(max=experts.limit), (inputs @ up.T).clamp(-experts.limit, experts.limit)
    expected = ((raised + 1) * gated * (experts.alpha * gated).sigmoid()) @ down.T
    torch.testing.assert_close(experts(inputs, torch.ones(3, 1, dtype=torch.long), torch.ones(3, 1)), expected)


def test_a_mask_changes_its_own_rows_of_those_that_take_turns():
    lm = built("gpt_oss", **EXPERTS)
    up = next(matrix for matrix in find_matrices(lm) if (matrix.kind, matrix.expert) == ("up", 1))
    before = lm.model.get_parameter(up.parameter).clone()
    with lm.patched(Perturber(lm, 0, Monitor()).patch({up: torch.tensor([3 * 32 + 5])})).lease(Monitor()) as model:
        assert (model.get_parameter(up.parameter) != before).nonzero().tolist() == [[1, 5, 7]]


def test_llama_4s_experts_are_stored_transposed():
    lm, inputs = built("llama4_text", **EXPERTS, intermediate_size_mlp=16), torch.randn(3, 32)
    gate, up, down = feed_forward(lm, 1)
    expected = (torch.nn.functional.silu(inputs @ gate.T) * (inputs @ up.T)) @ down.T
    torch.testing.assert_close(lm.model.model.layers[0].feed_forward.experts(inputs.repeat(2, 1))[3:], expected)


def test_granites_shared_feed_forward_is_split():
    lm, inputs = built("granitemoeshared", **EXPERTS, shared_intermediate_size=20), torch.randn(3, 32)
    gate, up, down = feed_forward(lm, None)
    expected = (torch.nn.functional.silu(inputs @ gate.T) * (inputs @ up.T)) @ down.T
    torch.testing.assert_close(lm.model.model.layers[0].shared_mlp(inputs), expected)


@pytest.mark.parametrize(
    ("architecture", "sizes", "rows"),
    [
        ("codegen", {"rotary_dim": 4}, {"qkv": 96}),
        ("minimax", EXPERTS | {"layer_types": ["linear_attention"]}, {"qkv": 96}),
        ("gpt_bigcode", {"multi_query": False}, {"qkv": 96}),
        ("gpt_bigcode", {"multi_query": True}, {"q": 32, "k": 8, "v": 8}),
    ],
)
def test_queries_keys_and_values_that_are_interleaved_count_as_one(architecture, sizes, rows):
    matrices = find_matrices(built(architecture, **sizes))
    assert {matrix.kind: len(matrix.rows) for matrix in matrices if matrix.kind in "qkv"} == rows


@pytest.mark.parametrize("tower", ["vision_tower", "visual", "image_embed", "audio_embed"])
def test_the_layers_of_another_sense_are_left_alone(tower):
    lm = built("llama", **GROUPED)
    before = find_matrices(lm)
    lm.model.add_module(tower, built("llama", **GROUPED).model.model)
    assert find_matrices(lm) == before


def test_diagonals_of_another_split_are_not_resumed(tmp_path):
    lm = built("gpt_oss", **EXPERTS)
    matrices, halves = find_matrices(lm), {"gate": range(24), "up": range(24, 48)}
    halved = [replace(matrix, rows=halves.get(matrix.kind, matrix.rows)) for matrix in matrices]
    rankings(lm, halved, [Sample([3, 4, 5], 1)], 0.05, 1e9, tmp_path, Monitor())
    with pytest.raises(InputError, match=r"other matrices\. Give --out a new folder"):
        rankings(lm, matrices, [], 0.05, 1e9, tmp_path, Monitor())


def test_all_of_dbrxs_expert_weights_can_be_masked():
    sizes = {
        "attn_config": {"kv_n_heads": 2, "rope_theta": 1e4},
        "ffn_config": {"ffn_hidden_size": 24, "moe_num_experts": 2},
    }
    lm = built("dbrx", **sizes)
    experts = lm.model.transformer.blocks[0].ffn.experts.mlp
    stored = {"gate": experts.w1.numel(), "up": experts.v1.numel(), "down": experts.w2.numel()}
    assert {matrix.kind: matrix.size for matrix in find_matrices(lm) if ".experts." in matrix.parameter} == stored
