"""Fine-tunes a causal language model to answer each step with + or -, through transformers' Trainer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from peft import LoraConfig, get_peft_model
from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import PreTrainedModel, PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.lm.examples import TracedStory
from doxa.verifier.lm.prompt import Wording, bare
from doxa.verifier.settings import TrainSettings

_LARGE = 1e9
_SAVES = 40


class Examples(torch.utils.data.Dataset[dict[str, Tensor]]):
    """One per distinct trace. Every other one loses its remarks, so that the PBM can judge guided traces too."""

    def __init__(self, stories: Sequence[TracedStory], wording: Wording, context: int | None) -> None:
        self.wording, self.context = wording, context
        self.traces = [(s, trace) for s in stories for trace in s.traces if any(step.parsed for step in trace.steps)]

    def __len__(self) -> int:
        return len(self.traces)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        story, labelled = self.traces[index]
        tokens, ends, labels = self.wording.prompt(story.problem), [], []
        for step, marked in zip(labelled.trace(story.problem), labelled.steps, strict=True):
            tokens += self.wording.step(bare(step) if index % 2 else step)
            # A step with no belief is failed by rule, so there is nothing to learn from it.
            if step.parsed:
                ends.append(len(tokens) - 1)
                labels.append(float(marked.label))
        if self.context and len(tokens) > self.context:
            raise InputError(
                f"A trace has {len(tokens):,} tokens, and the base model takes {self.context:,}. Choose another --base."
            )
        return {"input_ids": torch.tensor([tokens]), "ends": torch.tensor(ends), "labels": torch.tensor(labels)}


def step_loss(model: torch.nn.Module, example: dict[str, Tensor], answers: list[int]) -> Tensor:
    """The log loss of the score that search will use. Logits are computed only where a step ends."""
    logits = model(input_ids=example["input_ids"], logits_to_keep=example["ends"], use_cache=False).logits[0]
    if len(logits) != len(example["ends"]):
        logits = logits[example["ends"]]
    right, wrong = logits[:, answers].float().T
    return torch.nn.functional.binary_cross_entropy_with_logits(right - wrong, example["labels"])


def tune(
    model: PreTrainedModel,
    tokenizer: Any,
    stories: Sequence[TracedStory],
    settings: TrainSettings,
    device: torch.device,
    state: Path,
    out: Path,
    monitor: Monitor,
) -> None:
    """Alters `model`, and saves the last weights in `out`. It goes on from the newest whole checkpoint in `state`."""
    if device.index:
        raise InputError("Tuning takes the first visible GPU. Choose it with CUDA_VISIBLE_DEVICES, not --device.")
    wording, on_gpu = Wording(tokenizer), device.type == "cuda"
    examples = Examples(stories, wording, getattr(model.config.get_text_config(), "max_position_embeddings", None))
    if not examples:
        raise InputError("No step of these traces has a belief that could be read. Write them with a larger model.")
    # Its name changed within transformers 5.
    name = "activation" if hasattr(TrainingArguments, "activation_checkpointing") else "gradient"
    recomputing: dict[str, Any] = {f"{name}_checkpointing": model.num_parameters() > _LARGE}
    arguments = TrainingArguments(
        output_dir=str(state),
        # One trace a pass needs no padding.
        per_device_train_batch_size=1,
        gradient_accumulation_steps=settings.batch,
        num_train_epochs=settings.epochs,
        learning_rate=settings.peak_rate,
        warmup_steps=0.05,
        seed=settings.seed,
        use_cpu=device.type == "cpu",
        bf16=on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        ddp_find_unused_parameters=False,
        save_steps=1 / _SAVES,
        save_total_limit=2,
        logging_steps=1 / _SAVES,
        logging_nan_inf_filter=False,
        report_to="none",
        disable_tqdm=True,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        **recomputing,
    )
    # Without a launcher, Trainer would spread each pass over all GPUs, and one trace cannot be split.
    _ = arguments.device
    arguments._n_gpu = min(1, arguments.n_gpu)
    tuned: Any = model
    if settings.lora_rank:
        torch.manual_seed(settings.seed)
        lora = LoraConfig(r=settings.lora_rank, lora_alpha=2 * settings.lora_rank, target_modules="all-linear")
        tuned = get_peft_model(model, lora)

    class StepTrainer(Trainer):
        def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Tensor:
            if not (loss := step_loss(model, inputs, wording.answers)).isfinite():
                raise DoxaError("The training has diverged. Start a new run with a lower --learning-rate.")
            return loss

    trainer = StepTrainer(tuned, arguments, lambda batch: batch[0], examples, callbacks=[_Reporter(monitor)])
    trainer.model_accepts_loss_kwargs = False
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=_newest_whole(state))
    trainer.save_model(str(out))
    if trainer.is_world_process_zero():
        tokenizer.save_pretrained(out)
        # A pickle that nothing reads, and a model card of blanks.
        for name in ("training_args.bin", "README.md"):
            (out / name).unlink(missing_ok=True)


class _Reporter(TrainerCallback):
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.monitor.emit(Progress("Tuning the model", state.global_step, state.max_steps))

    def on_substep_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.monitor.check()


def _newest_whole(state: Path) -> str | None:
    """Trainer writes a checkpoint's state last, so one that a kill cut short has none. A crash can cut any file."""
    steps = {}
    for path in state.glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError, KeyError, SafetensorError):
            for weights in path.parent.glob("*.safetensors"):
                safe_open(weights, "pt")
            if all(map(is_zipfile, path.parent.glob("*.pt*"))):
                steps[json.loads(path.read_bytes())["global_step"]] = str(path.parent)
    return steps[max(steps)] if steps else None
