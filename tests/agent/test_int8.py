"""The 8-bit path against the plain one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from doxa.agent import ask
from doxa.agent.models import int8_cache, pool
from doxa.agent.models.int8 import Int8Linear, Quantiser, rounded
from doxa.agent.models.int8_cache import cache_folder
from doxa.agent.models.int8_layer import FusedLayer
from doxa.agent.models.pool import ModelPool
from doxa.agent.models.row_cache import open_rows
from doxa.agent.models.token_tree import TokenTree, plain_logits
from doxa.agent.settings import DEFAULT_MODEL
from doxa.simulator import InputError, Monitor

STORY = "Ida puts the key in the box and leaves. Ulf moves it to the jar. Where will Ida look for the key?"
FUSED = ["llama", "mistral", "qwen2", "qwen3", "smollm3"]
TOKENS = [[5, 9, 14, 3, 8], [5, 9, 14, 7], [5, 9, 20, 21, 22, 23]]


def in_8_bits(name):
    return ModelPool().get(name, "generator", Monitor(), dtype="int8")


def error(found, wanted):
    return float((found - wanted).norm() / wanted.norm())


def error_with_outliers(width=256):
    rng = torch.Generator().manual_seed(0)
    weights, inputs, bias = (torch.randn(*shape, generator=rng) for shape in [(40, width), (2, 3, width), (40,)])
    inputs[..., 7] *= 100
    return error(Int8Linear(rounded(weights), bias, Quantiser())(inputs), inputs @ weights.T + bias)


@pytest.mark.parametrize("width", [256, 96, 48])
def test_a_product_is_close_in_spite_of_outliers(width):
    assert error_with_outliers(width) < 0.03


def test_a_processor_without_vnni_does_not_overflow():
    code = "import test_int8; print(test_int8.error_with_outliers())"
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, env=limited, capture_output=True)
    assert float(done.stdout) < 0.03


def test_activations_that_change_in_place_are_rounded_afresh():
    layer, inputs = Int8Linear(rounded(torch.eye(64)), None, Quantiser()), torch.linspace(-1, 1, 64)[None]
    layer(inputs)
    assert error(layer(inputs.add_(1)), inputs) < 0.03


@pytest.mark.parametrize("architecture", [*FUSED, "gpt_neox"])
def test_a_model_gives_nearly_the_plain_logits(tiny, pooled, architecture):
    lm, plain = in_8_bits(tiny(architecture)), pooled(architecture)
    assert error(plain_logits(lm.model, TOKENS), plain_logits(plain.model, TOKENS)) < 0.15
    assert lm.record() == plain.record() | {"dtype": "int8"}


@pytest.mark.parametrize("architecture", FUSED)
def test_fused_layers_give_what_the_separate_ones_do(tiny, monkeypatch, architecture):
    fused = in_8_bits(tiny(architecture)).model
    monkeypatch.setattr(int8_cache, "suits_fusing", lambda _: False)
    separate = in_8_bits(tiny(architecture)).model
    assert isinstance(fused.model.layers[0], FusedLayer) and not isinstance(separate.model.layers[0], FusedLayer)
    assert error(plain_logits(fused, [*TOKENS, [7]]), plain_logits(separate, [*TOKENS, [7]])) < 0.02


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt_neox"])
@pytest.mark.parametrize("asked", [TOKENS, TOKENS[:1]])
def test_the_tree_and_the_rows_agree_with_whole_passes(tiny, architecture, asked):
    model = in_8_bits(tiny(architecture)).model
    tree, wanted = TokenTree(model), plain_logits(model, asked)
    tree.read([asked[0][:2]])
    assert error(tree.logits(asked), wanted) < 0.02
    assert error(open_rows(tree, asked, len(asked)).logits(asked, range(len(asked))), wanted) < 0.02


def test_a_later_start_loads_no_floats_and_a_damaged_copy_is_made_again(tiny, monkeypatch):
    first = plain_logits(in_8_bits(tiny("llama")).model, TOKENS)
    with monkeypatch.context() as patched:
        patched.setattr(pool, "load_model", lambda *_: pytest.fail("The floats were loaded"))
        assert plain_logits(in_8_bits(tiny("llama")).model, TOKENS).equal(first)
    (cache_folder(Path(tiny("llama"))) / "lm_head.safetensors").write_bytes(b"cut short")
    assert plain_logits(in_8_bits(tiny("llama")).model, TOKENS).equal(first)


def test_changed_weights_are_converted_again(tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    in_8_bits(str(folder))
    shutil.copyfile(Path(tiny("llama", 1)) / "model.safetensors", folder / "model.safetensors")
    changed, wanted = (plain_logits(in_8_bits(name).model, TOKENS) for name in (str(folder), tiny("llama", 1)))
    assert changed.equal(wanted)


def test_what_needs_floats_says_so(tiny, tiny_mask):
    with pytest.raises(InputError, match="A mask needs the weights in floating point"):
        ask(STORY, model=tiny("llama"), dtype="int8", mask=tiny_mask)
    with pytest.raises(InputError, match="no layers of a kind"):
        in_8_bits(tiny("gpt2"))


def test_the_real_model_keeps_its_perplexity_and_its_answer(lm):
    tokens = torch.tensor([lm.encode(STORY * 4)])
    with torch.no_grad():
        fast, plain = (each.model(tokens, labels=tokens).loss.exp() for each in (in_8_bits(DEFAULT_MODEL), lm))
    assert fast == pytest.approx(plain, rel=0.03)
    assert ask(STORY, dtype="int8").answer == "box"
