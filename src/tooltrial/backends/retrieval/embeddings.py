"""Sentence embeddings from all-MiniLM-L6-v2, as ONNX on the CPU."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from tooltrial.system.errors import RunError, describe
from tooltrial.system.terminal import one_line

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MAX_TOKENS = 128


def embed(text: str) -> NDArray[np.float32]:
    """Of length 1. One text at a time: in a quantised model, the others in a batch would change the result."""
    tokenizer, model = _load()
    ids = np.array([tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS)).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = model.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
    return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


_remembered = lru_cache(maxsize=20_000)(embed)


def embed_all(texts: Sequence[str]) -> NDArray[np.float32]:
    """Each text is embedded once, however many arms have its tool."""
    return np.stack([_remembered(text) for text in texts])


def cosines(vectors: NDArray[np.float32], text: str) -> NDArray[np.float32]:
    """Without `@`, whose threads wait for one another on a busy machine."""
    return np.asarray(np.einsum("ij,j->i", vectors, embed(text)))


@cache
def _load() -> tuple[Any, Any]:
    try:  # at a fixed revision, a file that is cached needs no network
        tokenizer, weights = (hf_hub_download(REPOSITORY, file, revision=REVISION) for file in _FILES)
    except Exception as error:
        cause = one_line(describe(error), 200)
        raise RunError(f"Could not download {REPOSITORY} ({cause}). --retriever bm25 needs no model.") from error
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # idle threads would spin, beside the trials that are being timed
    model = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return Tokenizer.from_file(tokenizer).compile(), model
