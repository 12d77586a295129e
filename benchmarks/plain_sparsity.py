"""The κ sweep as a short script would do it: reload, perturb and generate, for each κ."""

import torch
from transformers import AutoModelForCausalLM

from doxa.analysis.sparsity.probes import MOST_TOKENS, REPETITIONS, TEMPERATURE, TOP_P, first_word


@torch.no_grad()
def likelihood(lm, prompt, word):
    start, tokens = len(lm.encode_text(prompt)), torch.tensor(lm.encode_text(f"{prompt} {word}"))
    chances = lm.model(tokens[None]).logits[0, start - 1 : -1].log_softmax(-1)
    return float(chances.gather(1, tokens[start:, None]).sum())


@torch.no_grad()
def sweep_point(lm, mask, probes, blocks):
    """Each probe's samples, and the mean loss. A prompt's five samples are one batch."""
    model = AutoModelForCausalLM.from_pretrained(lm.name, dtype=lm.model.dtype).to(lm.model.device)
    for matrix, cells in mask.items():
        weights = matrix.weights(model)
        masked = torch.zeros(matrix.size, dtype=torch.bool).index_fill(0, cells, True).view(weights.shape)
        weights[masked] = weights[~masked].sum() / matrix.size
    right = []
    for probe in probes:
        prompt = torch.tensor([lm.encode_text(probe.prompt)], device=model.device)
        written = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            do_sample=True,
            temperature=TEMPERATURE,
            top_p=TOP_P,
            top_k=0,
            max_new_tokens=MOST_TOKENS,
            num_return_sequences=REPETITIONS,
        )
        texts = lm.tokenizer.batch_decode(written[:, prompt.shape[1] :], skip_special_tokens=True)
        right.append([first_word(text) == probe.right for text in texts])
    blocks = [torch.tensor([block.tokens], device=model.device) for block in blocks]
    return right, sum(float(model(block, labels=block).loss) for block in blocks) / len(blocks)
