"""A folder of safetensors weights, converted to one Q8_0 GGUF file."""

import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy to read bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tqdm import tqdm

from tooltrial.models.local.vocabulary import write_vocabulary
from tooltrial.system.errors import InputError

_ARCHITECTURES = {
    "LlamaForCausalLM": gguf.MODEL_ARCH.LLAMA,
    "Qwen2ForCausalLM": gguf.MODEL_ARCH.QWEN2,
    "SmolLM3ForCausalLM": gguf.MODEL_ARCH.SMOLLM3,
}
_ROTATE_NEIGHBOURS = (gguf.MODEL_ARCH.LLAMA, gguf.MODEL_ARCH.SMOLLM3)
_Q8_0, _F32 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.F32
_Q8_0_BLOCK = gguf.GGML_QUANT_SIZES[_Q8_0][0]


@dataclass(frozen=True)
class _Tensor:
    file: Path
    name: str
    shape: tuple[int, ...]

    @property
    def kind(self) -> gguf.GGMLQuantizationType:
        return _Q8_0 if len(self.shape) == 2 and self.shape[1] % _Q8_0_BLOCK == 0 else _F32

    @property
    def stored_bytes(self) -> int:
        block, block_bytes = gguf.GGML_QUANT_SIZES[self.kind]
        return math.prod(self.shape) // block * block_bytes


def architecture_of(config: dict[str, Any]) -> gguf.MODEL_ARCH:
    """Refuses what cannot be converted, so that it can be asked before the weights are downloaded."""
    name = (config.get("architectures") or ["unknown"])[0]
    if name not in _ARCHITECTURES:
        raise InputError(f"its architecture is {name}, not {' or '.join(_ARCHITECTURES)}")
    if config.get("quantization_config"):
        raise InputError("its weights are already quantized")
    if _rope(config).get("rope_type", _rope(config).get("type", "default")) != "default":
        raise InputError("it scales its rotary embeddings")
    if any(rotates != (number % 4 != 0) for number, rotates in enumerate(config.get("no_rope_layers") or (), 1)):
        raise InputError("its layers without rotary embeddings are not every fourth one")  # llama.cpp assumes so
    return _ARCHITECTURES[name]


def convert(folder: Path, target: Path) -> None:
    """Holds one tensor in memory at a time."""
    config = json.loads((folder / "config.json").read_bytes())
    architecture = architecture_of(config)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _write_sizes(writer, config)
    write_vocabulary(writer, folder, config["vocab_size"])

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = _list_tensors(folder)
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise InputError(f"it has the unknown tensor {tensor.name}")
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), tensor.stored_bytes, raw_dtype=tensor.kind)

    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tqdm(tensors, "Converting to Q8_0, once", unit="tensor", file=sys.stderr, mininterval=1):
            values = _read(tensor)
            if architecture in _ROTATE_NEIGHBOURS and (".q_proj." in tensor.name or ".k_proj." in tensor.name):
                values = _interleave_halves(values, _head_size(config))
            writer.write_tensor_data(gguf.quantize(values, tensor.kind))
    finally:
        writer.close()


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    return config.get("rope_scaling") or config.get("rope_parameters") or {}


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _write_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(float(config.get("rope_theta") or _rope(config).get("rope_theta", 10_000)))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _list_tensors(folder: Path) -> list[_Tensor]:
    tensors = []
    for file in sorted(folder.glob("model*.safetensors")):
        with safe_open(file, framework="numpy") as weights:
            tensors += [
                _Tensor(file, name, tuple(weights.get_slice(name).get_shape()))
                for name in weights.keys()  # noqa: SIM118  (it is no mapping)
                if not name.endswith("rotary_emb.inv_freq")
            ]
    return tensors


def _read(tensor: _Tensor) -> NDArray[np.float32]:
    with safe_open(tensor.file, framework="numpy") as weights:
        return np.asarray(weights.get_tensor(tensor.name), dtype=np.float32)


def _interleave_halves(values: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp may rotate neighbouring rows."""
    return values.reshape(-1, 2, head_size // 2, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)
