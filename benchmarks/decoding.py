"""Tokens a second for examples/gpt2, beside tight PyTorch loops: GPT-2's shapes, random weights, f32, one sequence."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable

import crosswarp as cw
import torch
import torch.nn.functional as F
import transformers
from model import Model
from timing import BUILD, Launch, device_microseconds, interleaved

STEPS = 256
FIRST_TOKEN = 464

Attention = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def by_parts(query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    scores = torch.baddbmm(query[..., :1], query, keys.mT, beta=0, alpha=query.shape[-1] ** -0.5)
    return torch.bmm(scores.softmax(-1), values)


def fused(query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return F.scaled_dot_product_attention(query[None], keys[None], values[None])


class Torch:
    """No modules, no masks, and no wait for the host. Each position has a CUDA graph of its own."""

    def __init__(self, weights: dict[str, torch.Tensor], layers: int, heads: int, attend: Attention) -> None:
        def pair(name: str) -> tuple[torch.Tensor, torch.Tensor]:
            return weights[f"{name}.weight"].t().contiguous().cuda(), weights[f"{name}.bias"].cuda()

        parts = ["ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"]
        self.words, self.places = weights["wte.weight"].cuda(), weights["wpe.weight"].cuda()
        self.last, self.heads, self.attend = pair("ln_f"), heads, attend
        self.layers = [[pair(f"h.{i}.{part}") for part in parts] for i in range(layers)]
        self.caches = list(torch.empty(layers, 2, heads, STEPS, self.words.shape[1] // heads, device="cuda"))
        self.tokens = torch.full([STEPS + 1], FIRST_TOKEN, device="cuda")
        self.capture()

    def capture(self) -> None:
        self.run()
        self.graphs = [torch.cuda.CUDAGraph() for _ in range(STEPS)]
        torch.cuda.synchronize()
        pool = torch.cuda.graph_pool_handle()
        with torch.Stream("cuda") as stream:
            self.step(0)
            stream.synchronize()
            for position, graph in enumerate(self.graphs):
                graph.capture_begin(pool)
                self.step(position)
                graph.capture_end()

    def step(self, position: int) -> None:
        x = F.embedding(self.tokens[position : position + 1], self.words) + self.places[position]
        shape = x.shape[1:]
        for (ln_1, attention, project, ln_2, up, down), cache in zip(self.layers, self.caches):
            qkv = F.linear(F.layer_norm(x, shape, *ln_1), *attention).view(3, self.heads, 1, -1)
            cache[:, :, position : position + 1] = qkv[1:]
            keys, values = cache[:, :, : position + 1]
            x += F.linear(self.attend(qkv[0], keys, values).view(1, -1), *project)
            x += F.linear(F.gelu(F.linear(F.layer_norm(x, shape, *ln_2), *up), approximate="tanh"), *down)
        logits = F.linear(F.layer_norm(x, shape, *self.last), self.words)
        torch.argmax(logits, 1, out=self.tokens[position + 1 : position + 2])

    def run(self, replay: bool = False) -> list[int]:
        self.tokens[1:] = 0
        for position in range(STEPS):
            self.graphs[position].replay() if replay else self.step(position)
        return self.tokens.tolist()


class Compiled(Torch):
    """One step under torch.compile, in its default mode, and one CUDA graph of that. The position is a tensor."""

    def capture(self) -> None:
        self.position = torch.zeros(1, dtype=torch.long, device="cuda")
        self.caches = [torch.zeros_like(cache) for cache in self.caches]
        step = torch.compile(self.step_anywhere, fullgraph=True)
        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        self.graphs = [graph] * STEPS

    def step_anywhere(self) -> None:
        x = F.embedding(self.tokens[self.position], self.words) + self.places[self.position]
        shape, is_future = x.shape[1:], torch.arange(STEPS, device="cuda") > self.position
        for (ln_1, attention, project, ln_2, up, down), cache in zip(self.layers, self.caches):
            qkv = F.linear(F.layer_norm(x, shape, *ln_1), *attention).view(3, self.heads, 1, -1)
            cache[:, :, self.position] = qkv[1:]
            scores = (qkv[0] * cache[0]).sum(-1) * qkv.shape[-1] ** -0.5
            mixed = (scores.masked_fill(is_future, -torch.inf).softmax(-1)[..., None] * cache[1]).sum(1)
            x = x + F.linear(mixed.view(1, -1), *project)
            x = x + F.linear(F.gelu(F.linear(F.layer_norm(x, shape, *ln_2), *up), approximate="tanh"), *down)
        self.position += 1
        self.tokens[self.position] = F.linear(F.layer_norm(x, shape, *self.last), self.words).argmax(1)

    def replay(self) -> list[int]:
        self.position.zero_()
        return self.run(replay=True)


def copy_bytes_a_second() -> float:
    """The bandwidth that this GPU reaches, in bytes read and written."""
    source, target = (torch.rand(1 << 28, device="cuda") for _ in range(2))
    return 2 * source.nbytes / min(device_microseconds(lambda: target.copy_(source)) for _ in range(3)) * 1e6


def kernel_by_kernel(model: Model) -> Launch:
    """A step that calls a block's five kernels itself."""
    k, w, x, eps, position = model.kernels, model.weights, model.x, model.eps, model.position
    qkv, mixed, hidden = (cw.Tensor.allocate([times * x.shape[0]], "f32", "cuda") for times in (3, 1, 4))
    layers = [(it[:2], it[2:4], it[4:6], it[6:8], it[8:10], it[10:12], it[12:]) for it in model.layers]

    def step() -> None:
        k.embed(model.tokens, position, w["wte.weight"], w["wpe.weight"], x=x)
        for caches, ln_1, attention, project, ln_2, up, down in layers:
            k.norm_linear(x, *ln_1, eps, *attention, y=qkv)
            k.attention(qkv, position, *caches, y=mixed)
            k.add_linear(mixed, *project, x)
            k.norm_linear_gelu(x, *ln_2, eps, *up, y=hidden)
            k.add_linear(hidden, *down, x)
        k.layernorm(x, w["ln_f.weight"], w["ln_f.bias"], eps, y=model.normed)
        k.linear(model.normed, w["wte.weight"], None, y=model.logits)
        k.choose(model.logits, model.tokens, position)

    return step


def decode(model: Model, step: Launch) -> list[int]:
    for _ in range(model.start([FIRST_TOKEN], STEPS)):
        step()
    return model.read_tokens()


def tokens_a_second(generate: Launch) -> float:
    start = time.perf_counter()
    generate()
    return STEPS / (time.perf_counter() - start)


@torch.inference_mode()
def main() -> None:
    torch.manual_seed(0)
    # At the usual range, a random model repeats one token for ever.
    config = transformers.GPT2Config.from_dict({"initializer_range": 0.05})
    weights = transformers.AutoModel.from_config(config).state_dict()  # type: ignore[no-untyped-call]
    arrays = {name: tensor.numpy() for name, tensor in weights.items()}
    model = Model(cw.load(BUILD / "packages/gpt2.cwk"), config.to_dict(), arrays, "cuda")
    with cw.Graph() as graph:
        model.step()

    paths: dict[str, Callable[[], list[int]]] = {
        "Crosswarp, a call for each block": functools.partial(decode, model, model.step),
        "Crosswarp, a call for each kernel": functools.partial(decode, model, kernel_by_kernel(model)),
        "Crosswarp, graph": functools.partial(decode, model, graph),
    }
    for name, attend in [("bmm", by_parts), ("SDPA", fused)]:
        peer = Torch(weights, config.n_layer, config.n_head, attend)
        paths[f"PyTorch with {name}, eager"] = peer.run
        paths[f"PyTorch with {name}, graphs"] = functools.partial(peer.run, replay=True)
    paths["torch.compile, graph"] = Compiled(weights, config.n_layer, config.n_head, by_parts).replay
    outputs = {tuple(generate()) for generate in paths.values()}
    if len(outputs) != 1:
        raise SystemExit("the paths give different tokens")

    print(f"{f'GPT-2, {STEPS} tokens ({len(set(*outputs))} distinct)':36}tokens/s  of bandwidth")
    # A step must read every weight but the table of positions.
    fastest = copy_bytes_a_second() / sum(it.nbytes for name, it in arrays.items() if name != "wpe.weight")
    for name, speed in interleaved(paths, tokens_a_second, rounds=5).items():
        print(f"{name:36}{speed:8.0f}{speed / fastest:14.0%}")


if __name__ == "__main__":
    main()
