"""One step of a stream policy in PyTorch, timed. `lookback bench policies --peer PYTHON` runs it.

The folder holds job.json and the cache's real layer-0 keys and values. The other layers are only moved,
so they are copies of it. A step scores the mutable tokens, chooses a frame's worth, and swaps them for a
new frame. Cleanup and the guard on a frame's last token are left out, which favours PyTorch. It scores every
frame at every step, as published PyTorch code does, where the addon remembers the scores of unchanged frames.
`worth` and `prune` do work of the same shape as ours, but do not choose the same tokens.
"""

import json
import math
import statistics
import sys
import time
from pathlib import Path

import torch
import torch.nn.functional as F

RUNS = 5


class Step:
    def __init__(self, folder: Path) -> None:
        self.job = job = json.loads((folder / "job.json").read_text())
        self.policy = job["policy"]
        self.heads, self.excess = job["kvHeads"], job["frameTokens"]
        self.is_per_head = any(step["kind"] == "heads" for step in self.policy["steps"])
        order = torch.arange(job["tokens"]) if self.is_per_head else torch.tensor(job["slots"])

        def plane(name: str) -> torch.Tensor:
            flat = torch.frombuffer(bytearray((folder / name).read_bytes()), dtype=torch.float32)
            return flat.view(-1, self.heads, job["headDim"])[order]

        self.planes = [plane(name) for _ in range(job["layers"]) for name in ("keys", "values")]
        self.fresh = self.planes[0][-self.excess :].clone()
        self.frames = torch.tensor(job["frames"])
        self.mutable = torch.tensor(job["isMutable"]).nonzero()[:, 0]
        self.attention = torch.rand(job["layers"], self.heads, len(order))

    def by_frame(self, tokens: torch.Tensor, plane: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
        """Pads to [frames, longest, width], with a mask, so that all frames are scored in one call."""
        counts = self.frames[tokens].unique_consecutive(return_counts=True)[1]
        mask = torch.arange(int(counts.max())) < counts[:, None]
        padded = torch.zeros(*mask.shape, self.planes[plane][0].numel())
        padded[mask] = self.planes[plane][tokens].flatten(1)
        return padded, mask

    def intra(self, step: dict, tokens: torch.Tensor, count: int) -> torch.Tensor:
        scorer = step["scorer"]
        if scorer == "value-norm":
            return self.planes[1][tokens].flatten(1).norm(dim=1).topk(count, largest=False).indices
        keys, mask = self.by_frame(tokens)
        if scorer == "sink-attention":
            sink = self.planes[0][: int(self.mutable[0])][-400:]
            logits = torch.einsum("ghd,fthd->fhgt", sink, keys.unflatten(2, (self.heads, -1)))
            logits = (logits / math.sqrt(sink.shape[2])).masked_fill(~mask[:, None, None], -math.inf)
            return logits.softmax(3).mean((1, 2))[mask].topk(count, largest=False).indices
        units = F.normalize(keys, dim=2)
        if scorer == "cosine":
            scores = (units[:, :-1] * units[:, 1:]).sum(2)
        else:
            logits = (units @ F.normalize(units.sum(1), dim=1)[..., None])[..., 0] / math.sqrt(units.shape[2])
            scores = -logits.masked_fill(~mask, -math.inf).softmax(1)[:, :-1]
        scores = F.pad(scores.masked_fill(~mask[:, 1:], -math.inf), (0, 1), value=-math.inf)[mask]
        chosen: set[int] = set()
        for first in scores.topk(min(8 * count, len(scores))).indices.tolist():
            if len(chosen) < count and chosen.isdisjoint((first - 1, first + 1)):
                chosen.add(first)
        firsts = torch.tensor(sorted(chosen))
        if step["reducer"] == "merge":
            gone, kept = tokens[firsts], tokens[firsts] + 1
            for values in self.planes[1::2]:
                values[kept] = (values[gone] + values[kept]) / 2
        return firsts

    def inter(self, step: dict, tokens: torch.Tensor, count: int) -> torch.Tensor:
        keys, mask = self.by_frame(tokens)
        units = F.normalize(keys, dim=2)
        following = units.roll(-1, 0)
        if step["scorer"] == "cosine":
            scores = (units @ following.mT).amax(2)
        else:
            scores = (units @ F.normalize(following.sum(1), dim=1)[..., None])[..., 0]
        return scores[mask].topk(count).indices

    def worth(self, _step: dict, tokens: torch.Tensor, count: int) -> torch.Tensor:
        keys, mask = self.by_frame(tokens)
        units = F.normalize(keys, dim=2)
        likeness = (units @ units.mT).triu(1).amax(2)
        return (likeness * mask.sum(1, keepdim=True))[mask].topk(count).indices

    def choose_shared(self) -> torch.Tensor:
        if self.policy["prune"]:
            tokens = torch.rand(64, 960)
            F.cosine_similarity(tokens, tokens.mean(0, keepdim=True)).topk(self.excess)
        steps = [step for step in self.policy["steps"] if step["kind"] != "cleanup"]
        tokens, gone, left = self.mutable, [], self.excess
        while steps and left > 0:
            for step in steps:
                count = min(left, math.ceil(self.excess * step["share"]))
                if count > 0:
                    places = getattr(self, step["kind"])(step, tokens, count)
                    gone.append(tokens[places])
                    tokens = tokens[torch.ones(len(tokens), dtype=torch.bool).index_fill(0, places, False)]
                    left -= len(places)
        return torch.cat([*gone, tokens[:left]])

    def choose_per_head(self) -> torch.Tensor:
        """[layers, excess, heads]. It works out the budgets, but pads nothing, which favours PyTorch."""
        (step,) = self.policy["steps"]
        scores = F.max_pool1d(self.attention, step["kernelTokens"], 1, step["kernelTokens"] // 2)
        lowest = scores.flatten(1).topk(self.excess * self.heads, largest=False).indices
        F.one_hot(lowest // scores.shape[2], self.heads).sum(1)
        return scores.topk(self.excess, largest=False).indices.mT

    def run(self, in_place: bool) -> None:
        gone = self.choose_per_head() if self.is_per_head else self.choose_shared()
        length, heads = len(self.planes[0]), self.heads
        for number, plane in enumerate(self.planes):
            if self.is_per_head:
                rows, fresh = plane.flatten(0, 1), self.fresh.flatten(0, 1)
                holes = (gone[number // 2] * heads + torch.arange(heads)).flatten()
            else:
                rows, fresh, holes = plane, self.fresh, gone
            if in_place:
                rows[holes] = fresh
            else:
                kept = torch.ones(len(rows), dtype=torch.bool).index_fill(0, holes, False).nonzero()[:, 0]
                self.planes[number] = torch.cat([rows.index_select(0, kept), fresh]).view(length, heads, -1)

    def median_ms(self, in_place: bool) -> float:
        times = []
        for _ in range(RUNS + 1):
            began = time.perf_counter()
            self.run(in_place)
            times.append((time.perf_counter() - began) * 1000)
        return statistics.median(times[1:])


def main() -> None:
    with torch.inference_mode():
        step = Step(Path(sys.argv[1]))
        torch.set_num_threads(step.job["threads"])
        print(json.dumps({"gatherMs": step.median_ms(False), "inPlaceMs": step.median_ms(True)}))


if __name__ == "__main__":
    main()
