"""Several answers of a language model about the same frames, for the cost of encoding the frames once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, StoppingCriteria, StoppingCriteriaList

SHARE_FRAMES = frozenset(["smolvlm", "idefics3", "llava"])
"""The types of model that `answer_all` is known to suit: decoders whose tokens have plain positions."""


class Finished(StoppingCriteria):
    """Stops each answer once `is_enough` says so of its tokens."""

    def __init__(self, start: int, is_enough: Callable[[Tensor], bool]) -> None:
        self._start, self._is_enough = start, is_enough

    def __call__(self, input_ids: Tensor, scores: Any, **_: Any) -> Any:
        return torch.tensor([self._is_enough(row) for row in input_ids[:, self._start :]], device=input_ids.device)


def answer_all(
    network: Any,
    pixels: Mapping[str, Tensor],
    prompts: Sequence[Sequence[list[int]]],
    is_enough: Callable[[Tensor], bool],
    **search: Any,
) -> Tensor:
    """The tokens [shots, prompts, length] of the greedy answer to each prompt about each shot.

    Args:
        network: An image-text-to-text model.
        pixels: What its processor made of the shots' frames.
        prompts: The tokens of each shot's prompts. They start alike, with the frames, at one length for all shots.
        is_enough: Whether an answer's tokens so far are all that is wanted.
        search: Arguments of `generate`.
    """
    shared = min(map(_shared_length, prompts))
    rows = [prompt for of_shot in prompts for prompt in of_shot]
    length = max(map(len, rows))

    def padded(row: list[int]) -> list[int]:
        """With the padding after the shared start, which therefore has the same places in every row."""
        return [*row[:shared], *[-1] * (length - len(row)), *row[shared:]]

    tokens = torch.tensor([padded(row) for row in rows], device=network.device)
    mask = tokens >= 0
    tokens = tokens.where(mask, tokens[:, -1:])
    count = len(prompts[0])
    read = network(input_ids=tokens[::count, :shared], **pixels, use_cache=True, logits_to_keep=1)
    # Versions of transformers differ in their name for the cache.
    name, cache = next((name, value) for name, value in read.items() if isinstance(value, Cache))
    cache.batch_repeat_interleave(count)
    stop = StoppingCriteriaList([Finished(length, is_enough)])
    written = network.generate(tokens, attention_mask=mask.long(), stopping_criteria=stop, **{name: cache}, **search)
    return written[:, length:].unflatten(0, (len(prompts), count))


def with_frames(first: list[int], prompts: Sequence[list[int]]) -> list[list[int]]:
    """Prompts that differ only after their frames, each with the frames' tokens that a processor gave the first."""
    shared = _shared_length(prompts)
    return [first[: shared - len(prompts[0])] + prompt[shared:] for prompt in prompts]


def _shared_length(prompts: Sequence[list[int]]) -> int:
    """How many first tokens the prompts have in common. Each keeps at least one for `generate` to read."""
    most = min(map(len, prompts)) - 1
    return next((place for place in range(most) if len({prompt[place] for prompt in prompts}) > 1), most)
