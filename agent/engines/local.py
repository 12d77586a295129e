"""A transformers model from the pool as an engine. It alone shows its logits, and can wear a mask."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import chain as joined
from typing import Any, Self, cast

import torch
from torch import Tensor

from doxa.agent.engines.batcher import Batcher
from doxa.agent.engines.completions import completion_of
from doxa.agent.engines.protocol import AnyChain, Chain, Completion, Engine, Reply, Request, Session
from doxa.agent.engines.thinking import is_mark_token, left_open, with_thought_closed
from doxa.agent.models.chat_template import encode_prompt, opening
from doxa.agent.models.decoder import Drafts, FixedLength, Job, decode
from doxa.agent.models.masks import lesioned
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.agent.models.token_tree import Tokens, TokenTree
from doxa.agent.settings import ModelChoice, Serving
from doxa.simulator.result import Usage
from doxa.simulator.support.progress import Monitor

_BATCH = 16


def open_local(settings: ModelChoice, monitor: Monitor) -> "LocalEngine":
    """With the settings' mask on, if they name one."""
    lm = shared_pool().get(settings.model, "generator", monitor, settings.device, settings.dtype)
    worn, mask_record = lesioned(lm, settings.mask, monitor) if settings.mask else (lm, None)
    return LocalEngine(worn, mask_record, settings.thinking_tokens)


class LocalEngine(Engine):
    """Keeps what one call's prompts share with the next call's. So threads share it only through their own sessions."""

    # Batching changes the rounding, so the model repeats its answers exactly only on one question at a time.
    prefers_parallel = False

    def __init__(self, lm: PooledModel, mask_record: dict[str, Any] | None = None, thinking_tokens: int = 0) -> None:
        self.lm, self._mask_record, self.thinking_tokens = lm, mask_record, thinking_tokens
        added = lm.tokenizer.added_tokens_decoder.items()
        self.unspoken = {token for token, spelt in added if spelt.special and not is_mark_token(spelt.content)}
        """The special tokens that decoding drops. Those that mark a thought must be seen."""
        self.decode: Batcher[Job, Drafts] = Batcher(partial(decode, lm))
        self._tree = TokenTree(lm.model)
        self.having_read = lru_cache(maxsize=1)(partial(_having_read, lm))

    def record(self) -> dict[str, Any]:
        return self.lm.record()

    def records(self) -> dict[str, Any]:
        return super().records() | ({"mask": self._mask_record} if self._mask_record else {})

    @property
    def shows_likelihoods(self) -> bool:
        return True

    def rendered(self, request: Request) -> str:
        return str(self.lm.tokenizer.decode(list(_Codec(self).prompt(request)), clean_up_tokenization_spaces=False))

    def batch_size(self, settings: Serving) -> int:
        return _BATCH

    def session(self, monitor: Monitor, seed: int = 0, temperature: float = 0.0) -> Session:
        return (LeadingSession if self.continues else LocalSession)(self, monitor, seed, temperature)

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        codec = _Codec(self)
        jobs = [codec.job(r, r.temperature, torch.Generator().manual_seed(r.seed), self._tree) for r in requests]
        return [
            Reply(_completions(drafts), Usage(len(job.draft.tokens), generated=_generated(drafts)))
            for job, drafts in zip(jobs, decode(self.lm, jobs, monitor.notices_only()), strict=True)
        ]

    def logits(self, sequences: Sequence[Tokens], monitor: Monitor) -> Tensor:
        """Of the token after each sequence."""
        return self.lm.logits(self._tree, sequences, monitor.notices_only())

    def continuations(self, prompts: Sequence[Tokens], lengths: Sequence[int], monitor: Monitor) -> list[Tokens]:
        """The likeliest tokens after each prompt, exactly as many as its length says."""
        drafts = [FixedLength(tuple(prompt), length) for prompt, length in zip(prompts, lengths, strict=True)]
        self.lm.refuse_too_long(max(len(draft.tokens) + draft.left for draft in drafts))
        jobs = [Job(draft, 1, draft.left, 0, torch.Generator(), self._tree) for draft in drafts]
        written = decode(self.lm, jobs, monitor.notices_only())
        return [each[0][0].tokens[len(prompt) :] for each, prompt in zip(written, prompts, strict=True)]


class LocalSession(Session):
    """Its token tree keeps the story from one step to the next."""

    def __init__(self, engine: LocalEngine, monitor: Monitor, seed: int, temperature: float) -> None:
        super().__init__(engine, monitor, seed, temperature)
        self._lm, self._decode, self._codec = engine.lm, engine.decode, _Codec(engine)
        self._tree, self._rng = TokenTree(engine.lm.model), torch.Generator().manual_seed(seed)
        self._openings: set[tuple[int, ...]] = set()
        self._having_read = engine.having_read

    def write(self, requests: Sequence[Request]) -> list[list[Completion]]:
        jobs = [self._codec.job(request, self.temperature, self._rng, self._tree) for request in requests]
        for request in requests[:1]:
            self._take_examples(request)
        written = self._decode(jobs, self.monitor)
        for request, drafts in zip(requests, written, strict=True):
            self._count(request, self._codec.last_part(request), _generated(drafts))
        return [_completions(drafts) for drafts in written]

    def likelihoods(self, request: Request) -> list[float]:
        prompt, before = self._codec.prompt(request), self._codec.encode(request.beginning)
        # Some tokenizers spell a text otherwise on its own.
        spellings = [self._codec.encode(request.beginning + choice)[len(before) :] for choice in request.choices]
        stems = list(dict.fromkeys(spelling[:at] for spelling in spellings for at in range(len(spelling))))
        chances = dict(zip(stems, self._logits([prompt + stem for stem in stems]).log_softmax(-1), strict=True))
        self._count(request, self._codec.last_part(request) + len(stems) - 1, 0)
        return [sum(float(chances[each[:at]][token]) for at, token in enumerate(each)) for each in spellings]

    def _take_examples(self, request: Request) -> None:
        """The turns before the last are the same for every question, so the engine keeps them."""
        if request.turns[1:] and self._tree.suits and not self._openings:
            unasked = self._codec.opening(replace(request, turns=[*request.turns[:-1], "?"]))
            with self._lm.lease(self.monitor):
                self._tree.start_from(self._having_read(unasked))

    def _logits(self, sequences: Sequence[Tokens]) -> Tensor:
        return self._lm.logits(self._tree, sequences, self.monitor)

    def _count(self, request: Request, added: int, generated: int) -> None:
        """An opening is counted once. Of the parts only the last is new, since the others were asked or written."""
        opening = self._codec.opening(request)
        self.usage += Usage(prompt=added + len(opening) * (opening not in self._openings), generated=generated)
        self._openings.add(opening)


class LeadingSession(LocalSession):
    """A `Weigher` and a `ChainWriter`, for a model whose replies Doxa may begin."""

    def write_chains(self, chain: AnyChain, count: int, longest: Request) -> dict[AnyChain, int]:
        room = self._codec.length(longest) - len(self._codec.opening(longest))
        job = Job(_Draft.of(chain, self._codec), count, room, self.temperature, self._rng, self._tree)
        self._take_examples(chain.request)
        (drafts,) = self._decode([job], self.monitor)
        drawn: Counter[AnyChain] = Counter()
        added: dict[Chain, tuple[int, ...]] = {}
        for draft, draws in cast(list[tuple[_Draft, int]], drafts):
            drawn[cast(AnyChain, draft.chain)] += draws
            added[draft.chain] = draft.added
        # Chains of one request have all read the same prompt.
        prompts = [sum(each) for each in added.values() if len(each) > 1] or [self._codec.last_part(chain.request)]
        self._count(chain.request, sum(prompts), _generated(drafts))
        return dict(drawn)

    def weigh(self, requests: Sequence[Request]) -> Tensor:
        """As in constrained decoding, the model is asked only where the choices' spellings part."""
        spellings = [self._codec.encode(choice) for choice in requests[0].choices]
        weights = torch.zeros(len(requests), len(spellings))
        if not (forks := _forks(spellings)):
            return weights
        before = self._tree.computed
        logits = self._logits([prompt + fork for prompt in map(self._codec.prompt, requests) for fork in forks])
        self.usage += Usage(prompt=self._tree.computed - before)
        for (fork, tokens), rows in zip(forks.items(), logits.unflatten(0, (len(requests), -1)).unbind(1), strict=True):
            chances = rows[:, tokens].log_softmax(-1)
            for choice, spelling in enumerate(spellings):
                if spelling[: len(fork)] == fork and len(spelling) > len(fork):
                    weights[:, choice] += chances[:, tokens.index(spelling[len(fork)])]
        return weights

    def count_tokens(self, text: str) -> int:
        return len(self._codec.encode(text))

    def refuse_too_long(self, request: Request) -> None:
        self._lm.refuse_too_long(self._codec.length(request))


class _Codec:
    """Turns requests into tokens, and tokens into completions. Each text is encoded once."""

    def __init__(self, engine: LocalEngine) -> None:
        lm = self.lm = engine.lm
        self._endings, self._unspoken, self._thinking = lm.ending_tokens, engine.unspoken, engine.thinking_tokens
        self.encode = cache(lambda text: tuple(lm.encode(text)))
        self._template = cache(partial(opening, lm.tokenizer))
        self._opening = cache(lambda template, prefill: tuple(encode_prompt(lm.tokenizer, template + prefill)))

    def thinks(self, request: Request) -> bool:
        return bool(request.room(self._thinking))

    def template(self, request: Request) -> str:
        return self._template(tuple(request.turns), request.system, self.thinks(request))

    def opening(self, request: Request) -> tuple[int, ...]:
        return self._opening(self.template(request), request.prefill)

    def prompt(self, request: Request) -> tuple[int, ...]:
        return tuple(joined(self.opening(request), *map(self.encode, request.parts)))

    def length(self, request: Request) -> int:
        return len(self.prompt(request)) + request.max_tokens

    def last_part(self, request: Request) -> int:
        return len(self.encode(request.parts[-1])) if request.parts else 0

    def job(self, request: Request, temperature: float, rng: torch.Generator, tree: TokenTree) -> Job:
        self.lm.refuse_too_long(self.length(request))
        room = min(request.room(self._thinking), self.lm.context - self.length(request))
        request = replace(request, max_tokens=request.max_tokens + room)
        return Job(_Draft.of(_Single(request), self), request.n, request.max_tokens, temperature, rng, tree)

    def text(self, written: Sequence[int]) -> str:
        spoken = [token for token in written if token not in self._unspoken]
        return str(self.lm.tokenizer.decode(spoken, clean_up_tokenization_spaces=False))

    def is_ending(self, token: int) -> bool:
        return token in self._endings


@dataclass(frozen=True, slots=True, eq=False)
class _Single:
    """A chain of one request."""

    request: Request
    completion: Completion | None = None

    @property
    def progress(self) -> float:
        return float(self.completion is not None)

    def after(self, completion: Completion) -> Self:
        return replace(self, completion=completion)


@dataclass(frozen=True, slots=True)
class _Draft:
    """A chain as the decoder sees it: token by token."""

    codec: _Codec
    chain: Chain
    request: Request
    prompt: tuple[int, ...]
    added: tuple[int, ...]
    """For each request so far, the length of its last part."""
    written: tuple[int, ...] = ()
    generated: int = 0
    begun: str = ""
    """The end of the prompt that belongs to the reply: a thought that the template opened, or that Doxa closed."""

    @classmethod
    def of(cls, chain: Chain, codec: _Codec, added: tuple[int, ...] = (), generated: int = 0) -> Self:
        request = chain.request
        begun = left_open(codec.template(request)) if codec.thinks(request) else ""
        added = (*added, codec.last_part(request))
        return cls(codec, chain, request, codec.prompt(request), added, (), generated, begun)

    @property
    def tokens(self) -> tuple[int, ...]:
        return self.prompt + self.written

    @property
    def progress(self) -> float:
        return self.chain.progress

    def after(self, token: int) -> Self:
        codec, request = self.codec, self.request
        draft = replace(self, written=(*self.written, token), generated=self.generated + 1)
        ended, spent = codec.is_ending(token), len(draft.written) >= request.max_tokens
        # Decoding a long thought anew at each token would take quadratic time.
        if codec.thinks(request) and not (ended or spent or request.stop or request.is_enough):
            return draft
        raw = self.begun + codec.text(draft.written)
        if not (self.begun or codec.thinks(request)) and (begun := with_thought_closed(raw)):
            prompt = self.prompt + codec.encode(begun)
            if len(prompt) + request.max_tokens <= codec.lm.context:
                return replace(draft, prompt=prompt, written=(), begun=begun)
        completion = completion_of(request, raw, cut=False)
        enough = not completion.cut and request.is_enough is not None and request.is_enough(completion.text)
        if not (completion.ending or ended or enough):
            if not spent:
                return draft
            completion = replace(completion, cut=True)
        chain = self.chain.after(completion)
        return self.of(chain, codec, self.added, draft.generated) if chain.progress < 1 else replace(draft, chain=chain)


def _having_read(lm: PooledModel, tokens: tuple[int, ...]) -> TokenTree:
    """Under a lease. They are read on their own, so that no answer hangs on which question came first."""
    tree = TokenTree(lm.model)
    tree.read([tokens])
    return tree


def _completions(drafts: Drafts) -> list[Completion]:
    singles = ((cast(_Single, cast(_Draft, draft).chain), draws) for draft, draws in drafts)
    return [single.completion for single, draws in singles if single.completion for _ in range(draws)]


def _generated(drafts: Drafts) -> int:
    return sum(draws * cast(_Draft, draft).generated for draft, draws in drafts)


def _forks(spellings: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], list[int]]:
    """Each prefix that can go on in several ways, with the tokens that can follow it."""
    following: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
    for spelling in spellings:
        for length, token in enumerate(spelling):
            following[spelling[:length]].add(token)
    return {prefix: sorted(tokens) for prefix, tokens in following.items() if len(tokens) > 1}
