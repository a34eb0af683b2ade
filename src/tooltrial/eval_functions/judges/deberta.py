"""A DeBERTa-v3 entailment model, run with NumPy straight from its published weights."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

Array = NDArray[np.float32]

FILES = ["config.json", "model.safetensors", "tokenizer.json"]
_MAX_TOKENS = 512
_WORDS = "embeddings.word_embeddings.weight"


class Deberta:
    def __init__(self, folder: Path) -> None:
        self._config = config = json.loads((folder / "config.json").read_bytes())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        stored = {name.removeprefix("deberta."): w for name, w in load_file(folder / "model.safetensors").items()}
        self._words = stored.pop(_WORDS)  # half of the model, and only looked up, so it keeps its precision
        self._weights = {name: stored.pop(name).astype(np.float32, copy=False) for name in list(stored)}
        self._layers = [f"encoder.layer.{number}." for number in range(config["num_hidden_layers"])]
        distances = self._norm("encoder.LayerNorm", self._weights["encoder.rel_embeddings.weight"])
        self._distances = {
            layer: (self._heads(layer, "query", distances), self._heads(layer, "key", distances))
            for layer in self._layers
        }

    def entailment(self, premise: str, hypothesis: str) -> float:
        """The probability that the premise implies the hypothesis."""
        ids = self._tokenizer.encode((premise, hypothesis), padding=None, truncation=Truncation(_MAX_TOKENS)).ids
        state = self._norm("embeddings.LayerNorm", self._words[ids].astype(np.float32))
        buckets = self._buckets(len(ids))
        for layer in self._layers:
            attended = self._dense(layer + "attention.output.dense", self._attend(layer, state, buckets))
            state = self._norm(layer + "attention.output.LayerNorm", state + attended)
            widened = _gelu(self._dense(layer + "intermediate.dense", state))
            state = self._norm(layer + "output.LayerNorm", state + self._dense(layer + "output.dense", widened))
        logits = self._dense("classifier", _gelu(self._dense("pooler.dense", state[0])))
        return float(_softmax(logits)[self._config["label2id"]["entailment"]])

    def _attend(self, layer: str, state: Array, buckets: NDArray[np.int64]) -> Array:
        """Content attends to content, content to distance, and distance to content."""
        query, key, value = (self._heads(layer, part, state) for part in ("query", "key", "value"))
        low, high = buckets.min(), buckets.max() + 1
        distance_query, distance_key = (side[:, low:high].swapaxes(1, 2) for side in self._distances[layer])
        positions = np.arange(len(state))
        scores = query @ key.swapaxes(1, 2)
        scores += (query @ distance_key)[:, positions[:, None], buckets - low]
        scores += (key @ distance_query)[:, positions[None, :], buckets - low]
        return (_softmax(scores / (3 * query.shape[-1]) ** 0.5) @ value).swapaxes(0, 1).reshape(state.shape)

    def _buckets(self, length: int) -> NDArray[np.int64]:
        """For each pair of tokens, the row of their distance: exact when near, logarithmic when far."""
        span = self._config["position_buckets"]
        near, distance = span // 2, np.subtract.outer(np.arange(length), np.arange(length))
        size = np.abs(distance)
        far = np.ceil(np.log(np.maximum(size, 1) / near) / np.log((_MAX_TOKENS - 1) / near) * (near - 1)) + near
        return np.asarray(np.where(size <= near, size, far) * np.sign(distance) + span, dtype=np.int64)

    def _heads(self, layer: str, part: str, state: Array) -> Array:
        projected = self._dense(f"{layer}attention.self.{part}_proj", state)
        return projected.reshape(len(state), self._config["num_attention_heads"], -1).swapaxes(0, 1)

    def _dense(self, name: str, state: Array) -> Array:
        return np.asarray((self._weights[name + ".weight"] @ state.T).T + self._weights[name + ".bias"])

    def _norm(self, name: str, state: Array) -> Array:
        spread = np.sqrt(state.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        scaled = (state - state.mean(-1, keepdims=True)) / spread
        return np.asarray(scaled * self._weights[name + ".weight"] + self._weights[name + ".bias"])


def _gelu(x: Array) -> Array:
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x))))


def _softmax(x: Array) -> Array:
    raised = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(raised / raised.sum(-1, keepdims=True))
