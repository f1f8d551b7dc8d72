"""GPT-2's decode step, as calls to the package in kernels/. No array library does any of its arithmetic."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import crosswarp as cw
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

# Each may be left out of a config.
ASSUMED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}
SIZES = ("n_head", "n_layer", "n_positions")
MAX_SIZE = 1 << 20
MATRICES = ("c_attn.weight", "c_proj.weight", "c_fc.weight")

T = TypeVar("T")


def read_file(path: Path, read: Callable[[Path], T]) -> T:
    if not path.is_file():
        raise ValueError(f"cannot read {path}: there is no such file")
    try:
        return read(path)
    except Exception as error:  # The tokenizer raises nothing narrower.
        raise ValueError(f"cannot read {path}: {error}") from None


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A checkpoint's config and weights."""
    path = folder / "config.json"
    config = read_file(path, lambda it: json.loads(it.read_bytes()))
    if not isinstance(config, dict):
        raise ValueError(f"{path} must hold a JSON object")

    def require(key: str, holds: bool, wanted: str) -> None:
        if not holds:
            found = json.dumps(config[key]) if key in config else "missing"
            raise ValueError(f"{path}: {key} is {found}, but must be {wanted}")

    for key, wanted in ASSUMED.items():
        require(key, config.get(key, wanted) == wanted, json.dumps(wanted))
    for key in SIZES:
        require(key, type(config.get(key)) is int and 1 <= config[key] <= MAX_SIZE, f"from 1 to {MAX_SIZE}")
    eps = config.get("layer_norm_epsilon", -1)
    require("layer_norm_epsilon", type(eps) in (int, float) and 0 <= eps <= 1, "from 0 to 1")
    return config, read_file(folder / "model.safetensors", load_file)


class Model:
    def __init__(
        self, kernels: cw.Package, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], device: str
    ) -> None:
        def empty(*shape: int, dtype: str = "f32") -> cw.Tensor:
            return cw.Tensor.allocate(shape, dtype, device)

        self.kernels = kernels
        self.eps = config["layer_norm_epsilon"]
        self.weights = {}
        for name, array in weights.items():
            if not name.endswith((".attn.bias", ".attn.masked_bias")):  # Those are masks.
                # A checkpoint's matrices have a column for each output, and `linear` wants a row.
                host = np.ascontiguousarray(array.T if name.endswith(MATRICES) else array, np.float32)
                self.weights[name.removeprefix("transformer.")] = cw.Tensor.from_host(host, device)

        self.vocabulary, d = self.weights["wte.weight"].shape
        self.context, heads = config["n_positions"], config["n_head"]
        self.tokens, self.position = empty(self.context, dtype="i32"), empty(dtype="i32")
        self.x, self.normed, self.logits = empty(d), empty(d), empty(self.vocabulary)
        cache = (heads, self.context, d // heads)
        self.layers = [(empty(*cache), empty(*cache), *self._layer(i)) for i in range(config["n_layer"])]

    def _layer(self, index: int) -> list[cw.Tensor]:
        parts = ["ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"]
        return [self.weights[f"h.{index}.{part}.{it}"] for part in parts for it in ("weight", "bias")]

    def start(self, prompt: Sequence[int], count: int) -> int:
        """Gives the number of steps after which `count` tokens follow the prompt."""
        if not 0 < len(prompt) < self.context:
            raise ValueError(f"the prompt has {len(prompt)} tokens, but must have 1 to {self.context - 1}")
        if not all(0 <= token < self.vocabulary for token in prompt):
            raise ValueError(f"the prompt is {list(prompt)}, but must be tokens from 0 to {self.vocabulary - 1}")
        if not 1 <= count <= self.context - len(prompt):
            raise ValueError(
                f"{count} tokens were asked for, but 1 to {self.context - len(prompt)} fit after the prompt"
            )
        self.tokens.copy_from_host(np.array([*prompt] + [-1] * (self.context - len(prompt)), np.int32))
        self.position.copy_from_host(np.int32(0))
        return len(prompt) + count - 1

    def step(self) -> None:
        """Takes in the token at `position`, and chooses the next. The host waits for nothing."""
        k, w, x, normed = self.kernels, self.weights, self.x, self.normed
        k.embed(self.tokens, self.position, w["wte.weight"], w["wpe.weight"], x=x)
        for layer in self.layers:
            k.block(x, self.position, self.eps, *layer)
        k.layernorm(x, w["ln_f.weight"], w["ln_f.bias"], self.eps, y=normed)
        k.linear(normed, w["wte.weight"], None, y=self.logits)
        k.choose(self.logits, self.tokens, self.position)

    def read_tokens(self) -> list[int]:
        tokens = np.empty(self.context, np.int32)
        self.tokens.copy_to_host(tokens)
        return [int(token) for token in tokens if token >= 0]

    def read_logits(self) -> NDArray[np.float32]:
        logits = np.empty(self.vocabulary, np.float32)
        self.logits.copy_to_host(logits)
        return logits
