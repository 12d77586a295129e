"""`python -m doxa.agent.chat.planner` trains the classifier afresh, and prints its score on the held-out messages."""

from random import Random

import torch
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from doxa.agent.chat.planner.classifier import WEIGHTS, IntentNetwork, classify, encoder
from doxa.agent.chat.planner.intents import HELD_OUT, INTENTS, MESSAGES, labelled_messages
from doxa.simulator.quizzes.curriculum import written_quizzes
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.sentences import split_sentences
from doxa.verifier.optimiser import share_of_peak
from doxa.verifier.state import save_weights

_EPOCHS, _BATCH, _RATE = 3, 48, 3e-3
_FROM_QUIZZES = 900
"""Sentences and questions, of each, drawn anew for each pass. To tell those two apart matters most."""


def batches(rng: Random) -> list[list[tuple[str, str]]]:
    """One pass, in batches of like length. Punctuation at the end is no sure sign, so it is often dropped."""
    files = sorted(set(MESSAGES.glob("*.txt")) - {HELD_OUT})
    sentences = [(each, "story") for quiz in written_quizzes() for each in split_sentences(quiz.text)]
    questions = [(item.question, "question") for quiz in written_quizzes() for item in quiz.items]
    plain = [each for each in questions if not each[0].startswith(("How", "Why")) and len(each[0].split()) > 4]
    # Those from the middle of a conversation are the fewer and the harder, so they count twice.
    examples = [each for path in (*files, *MESSAGES.glob("follow-ups-*")) for each in labelled_messages(path)]
    examples += rng.sample([each for each in sentences if len(each[0].split()) > 3], _FROM_QUIZZES)
    examples += rng.sample(plain, _FROM_QUIZZES)
    examples = [(text.rstrip("?.!") or text if rng.random() < 0.3 else text, intent) for text, intent in examples]
    examples.sort(key=lambda each: len(each[0]) * rng.uniform(0.7, 1.3))
    found = [examples[at : at + _BATCH] for at in range(0, len(examples), _BATCH)]
    return rng.sample(found, len(found))


def train() -> IntentNetwork:
    torch.manual_seed(0)
    pooled, rng = encoder(Monitor()), Random(0)
    network, every = IntentNetwork(pooled.model), [batch for _ in range(_EPOCHS) for batch in batches(rng)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01)
    for done, batch in enumerate(tqdm(every, "Training", mininterval=5)):
        texts, intents = zip(*batch, strict=True)
        optimiser.param_groups[0]["lr"] = _RATE * share_of_peak(done + 1, len(every), 40, 1.2)
        optimiser.zero_grad()
        loss = cross_entropy(network(pooled, texts), torch.tensor([*map(INTENTS.index, intents)]), label_smoothing=0.02)
        torch.autograd.backward(loss, inputs=[*network.parameters()])
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
    return network


if __name__ == "__main__":
    save_weights(train(), WEIGHTS, torch.float16)
    held_out, wanted = zip(*labelled_messages(HELD_OUT), strict=True)
    given = [max(chances, key=chances.__getitem__) for chances in classify(held_out, Monitor())]
    print(f"{sum(map(str.__eq__, given, wanted))} of {len(wanted)} held-out messages get their intent.")
