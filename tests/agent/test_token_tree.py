import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.agent.models import row_cache, token_tree
from doxa.agent.models.row_cache import RowCache, open_rows
from doxa.agent.models.token_tree import TokenTree, plain_logits, suits_tree

SIZES = {"vocab_size": 16, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.5}
CONFIGS = {
    "llama": transformers.LlamaConfig(**SIZES),
    "qwen3": transformers.Qwen3Config(**SIZES, head_dim=4),
    "gpt2": transformers.GPT2Config(vocab_size=16, n_embd=16, n_layer=2, n_head=2, initializer_range=0.5),
    "sliding": transformers.MistralConfig(**SIZES, sliding_window=3),
    "alibi": transformers.BloomConfig(vocab_size=16, hidden_size=16, n_layer=2, n_head=2),
}
sequences = st.lists(st.lists(st.integers(3, 5), min_size=1, max_size=7), max_size=5)


def tiny(name):
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(CONFIGS[name]).eval()


@pytest.mark.parametrize("name", CONFIGS)
@settings(max_examples=20)
@given(calls=st.lists(st.tuples(sequences.filter(bool), sequences), min_size=1, max_size=4))
def test_the_tree_gives_the_plain_logits(name, calls):
    model = tiny(name)
    assert suits_tree(model) == (name not in ("sliding", "alibi"))
    tree = TokenTree(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_tree, "_CHUNK", 6)
        for asked, kept in calls:
            torch.testing.assert_close(tree.logits(asked, kept), plain_logits(model, asked), atol=1e-3, rtol=1e-3)


def test_a_shared_prefix_is_computed_once():
    model, fed = tiny("llama"), []
    model.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0].numel()))
    tree, prefix = TokenTree(model), [3] * 50
    tree.logits([[*prefix, 4], [*prefix, 5]])
    tree.logits([[*prefix, 4, 6], [*prefix, 5, 6], [*prefix, 5, 7]])
    assert fed == [52, 3]


def test_the_tree_on_the_real_model(lm):
    asked = [lm.tokenizer.encode(f"Ida put the lamp in the {end}") for end in ("red box. Then", "red", "net")]
    tree = TokenTree(lm.model)
    tree.logits(asked[1:])
    tolerance = 1e-3 if lm.model.dtype == torch.float32 else 0.5
    torch.testing.assert_close(tree.logits(asked), plain_logits(lm.model, asked), atol=tolerance, rtol=0)


def test_a_token_meets_only_its_own_branch(monkeypatch):
    monkeypatch.setattr(token_tree, "_CHUNK", 10)
    model, met = tiny("llama"), []
    model.register_forward_pre_hook(lambda _, a, given: met.append(given["attention_mask"].shape[-1]), with_kwargs=True)
    TokenTree(model).logits([[3] * 10 + [first] * 10 for first in range(4, 16)])
    assert max(met) == 20


@pytest.mark.parametrize("name", CONFIGS)
@settings(max_examples=20)
@given(contexts=sequences.filter(bool), data=st.data())
def test_rows_that_part_end_and_rewrite_give_the_plain_logits(name, contexts, data):
    model = tiny(name)
    tree = TokenTree(model)
    if tree.suits:
        tree.read(contexts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(row_cache, "_GROWTH", 1)
        patch.setattr(row_cache, "_CLEARED_AHEAD", 1)
        patch.setattr(torch.Tensor, "new_empty", lambda like, *shape: like.new_full(shape, torch.nan))
        if data.draw(st.booleans()):
            patch.setattr(row_cache, "_attention", row_cache.plain_attention)
        most = data.draw(st.sampled_from([len(contexts), 6]))
        rows = open_rows(tree, contexts, most, data.draw(st.integers(0, 9)))
        assert isinstance(rows, RowCache) == tree.suits
        parents, current = list(range(len(contexts))), [(context, []) for context in contexts]
        for _ in range(4):
            asked = [context + written for context, written in current]
            torch.testing.assert_close(rows.logits(asked, parents), plain_logits(model, asked), atol=1e-3, rtol=1e-3)
            parents = data.draw(st.lists(st.integers(0, len(current) - 1), min_size=1, max_size=most))
            edits = (data.draw(st.tuples(st.integers(0, 9), st.lists(st.integers(3, 5), max_size=3))) for _ in parents)
            current = [
                (current[parent][0], current[parent][1][:kept] + added)
                for parent, (kept, added) in zip(parents, edits, strict=True)
            ]
