"""Times Best-of-N against the plain way, and against a server, on the same questions. Run it on an idle machine."""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from statistics import mean, stdev

import plain
import torch

from doxa.agent.models.pbm import PooledPBM
from doxa.agent.models.pool import shared_pool
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import Settings
from doxa.simulator import Monitor, Problem, Result
from doxa.simulator.reader import options
from doxa.simulator.synthetic.writer import LabelledStory, write_story
from doxa.simulator.text.answers import answer_key
from doxa.verifier.checkpoint import SHIPPED


def stories(steps: int) -> Iterator[LabelledStory]:
    """The held-out simulated stories of this length that have an answer."""
    written = (write_story(0, number, "held-out") for number in count())
    return (story for story in written if len(story.beliefs) == steps and story.beliefs[-1])


def product_peak() -> float:
    """Operations a second on large float32 matrices."""
    matrix, times = torch.randn(2048, 2048), []
    for _ in range(8):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(times)


class Tally:
    def __init__(self, model: torch.nn.Module) -> None:
        self.model = model
        self.seconds: Counter[str] = Counter()
        self.operations: Counter[str] = Counter()
        self.right_steps: defaultdict[str, list[float]] = defaultdict(list)
        self.right_answers: Counter[str] = Counter()

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Counts the generator's products with its weights, and not those of attention."""
        output = self.model.get_output_embeddings()
        body = sum(m.weight.numel() for m in self.model.modules() if isinstance(m, torch.nn.Linear) and m is not output)

        def counter(weights: int, width: int) -> Callable[..., None]:
            return lambda _, inputs: self.operations.update({name: 2 * weights * inputs[0].numel() // width})

        with (
            self.model.get_input_embeddings().register_forward_pre_hook(counter(body, 1)),
            output.register_forward_pre_hook(counter(output.weight.numel(), output.in_features)),
        ):
            started = time.perf_counter()
            yield
            self.seconds[name] += time.perf_counter() - started

    def grade(self, name: str, traces: Sequence[plain.Trace], story: LabelledStory) -> None:
        for trace in traces:
            pairs = zip(trace, story.beliefs, strict=True)
            self.right_steps[name].append(mean(s.parsed and answer_key(s.belief) == answer_key(b) for s, b in pairs))

    def answered(self, name: str, answer: str | None, story: LabelledStory) -> None:
        self.right_answers[name] += answer_key(answer) == answer_key(story.beliefs[-1])

    def row(self, name: str, reference: str, peak: float) -> str:
        shares = self.right_steps[name]
        right = f"{mean(shares):.1%} ± {1.96 * stdev(shares) / len(shares) ** 0.5:.1%}"
        share = f"{self.operations[name] / self.seconds[name] / peak:.0%}" if name in ("Doxa", "plain") else ""
        ratio = self.seconds[name] / self.seconds[reference]
        answers = self.right_answers.get(name, "")
        return f"| {name} | {self.seconds[name]:.1f} | {ratio:.1f} | {share} | {right} | {answers} |"


def samples(result: Result) -> list[plain.Trace]:
    return [candidate.steps for candidate in result.candidates for _ in range(candidate.count)]


def plain_traces(settings: Settings, problem: Problem, compact: PooledPBM) -> list[plain.Trace]:
    lm = shared_pool().get(settings.model, "generator", Monitor())
    if settings.generator == "free":
        return plain.free_traces(lm, problem, settings.n, settings.temperature)
    return plain.guided_traces(lm, problem, options(compact.read(problem)), settings.n, settings.temperature)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", choices=["guided", "free"])
    parser.add_argument("--verifier", type=Path, help="a language-model PBM, to time Best-of-N end to end")
    parser.add_argument("--server", help="one that serves the default model in float32")
    parser.add_argument("--no-plain", action="store_true", help="leave out the plain way, which takes most of the time")
    parser.add_argument("--questions", type=int, default=2)
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("-n", type=int, default=64)
    arguments = parser.parse_args()
    # At temperature one, tempering whole options is the same as tempering each token.
    heat = 1.0 if arguments.generator == "guided" else 0.8
    voting = Settings(generator=arguments.generator, n=arguments.n, temperature=heat, verifier="none", search="vote")
    ways = {"Doxa": voting} | (
        {"server": Settings(**dict(voting) | {"server": arguments.server})} if arguments.server else {}
    )
    if arguments.verifier:
        ways["Doxa, Best-of-N"] = voting.model_copy(update={"verifier": str(arguments.verifier), "search": "bon"})
    reasoners = {name: Reasoner(settings, Monitor()) for name, settings in ways.items()}
    compact = PooledPBM(SHIPPED, "cpu", Monitor())
    compact.read(next(stories(3)).problem)
    tally, peak = Tally(shared_pool().get(voting.model, "generator", Monitor()).model), product_peak()
    torch.manual_seed(0)
    for story in islice(stories(arguments.steps), arguments.questions):
        for name, reasoner in reasoners.items():
            with tally.timing(name):
                result = reasoner.sample(story.problem)
            tally.grade(name, samples(result), story)
            tally.answered(name, result.answer, story)
        if arguments.no_plain:
            continue
        with tally.timing("plain"):
            traces = plain_traces(voting, story.problem, compact)
        tally.grade("plain", traces, story)
        tally.answered("plain", Counter(t[-1].belief for t in traces if t[-1].parsed).most_common(1)[0][0], story)
        if arguments.verifier:
            pbm = reasoners["Doxa, Best-of-N"].tools.verifier
            with tally.timing("plain, Best-of-N"):
                scores = [plain.step_scores(pbm, story.problem, trace)[-1] * trace[-1].parsed for trace in traces]
            tally.grade("plain, Best-of-N", traces, story)
            tally.answered("plain, Best-of-N", traces[scores.index(max(scores))][-1].belief, story)
        print({name: round(seconds, 1) for name, seconds in tally.seconds.items()}, flush=True)
    tally.seconds["plain, Best-of-N"] += tally.seconds["plain"]
    peak = max(peak, product_peak())
    print(f"Matrix products peak at {peak / 1e9:.0f} GFLOP/s.\n")
    print("| way | seconds | times Doxa's | share of peak | right steps | right answers |\n|---|---|---|---|---|---|")
    for name in sorted(tally.right_steps, key=lambda name: "," in name):
        print(tally.row(name, "Doxa, Best-of-N" if "," in name else "Doxa", peak))


if __name__ == "__main__":
    main()
