from functools import cache

import pytest


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, lm):
    """Saves a tiny random model of an architecture, with a small tokenizer, and gives its folder."""
    import torch
    import transformers

    from doxa.analysis.lesions.stories import written_items

    tokenizer = lm.tokenizer.train_new_from_iterator(
        [f"{i.story} {i.question}" for i in written_items("train", 9, 0)], 700
    )
    shared = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 4}
    shared |= {"max_position_embeddings": 1024, "bos_token_id": 1, "eos_token_id": 2, "initializer_range": 0.2}
    grouped = {"intermediate_size": 48, "num_key_value_heads": 2, "pad_token_id": 0}
    periods = {"attn_layer_period": 2, "attn_layer_offset": 1, "expert_layer_period": 2, "expert_layer_offset": 1}
    own = {
        "qwen3": grouped | {"head_dim": 16},
        "stablelm": grouped | {"partial_rotary_factor": 0.5},
        "gpt2": {},
        "gpt_neox": {"intermediate_size": 48},
        "jamba": grouped | periods | {"num_experts": 2, "mamba_d_state": 2},
    }

    @cache
    def make(architecture, seed=0):
        folder = tmp_path_factory.mktemp(architecture)
        config = transformers.AutoConfig.for_model(architecture, **shared, **own.get(architecture, grouped))
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            model = transformers.AutoModelForCausalLM.from_config(config)
            for name, weights in model.named_parameters():
                if "norm" in name:
                    weights.data.uniform_(0.5, 1.5)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def pooled(tiny):
    from doxa.agent.pool import shared_pool
    from doxa.simulator import Monitor

    return lambda *which: shared_pool().get(tiny(*which), "generator", Monitor())
