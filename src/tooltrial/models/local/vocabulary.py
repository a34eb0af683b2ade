"""A Hugging Face tokenizer, written as GGUF metadata."""

import json
from pathlib import Path
from typing import Any

import gguf

from tooltrial.system.errors import InputError

_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
_REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
# llama.cpp knows each way of splitting text by a name. A near match would tokenize wrongly and say nothing.
_SPLITTERS = {
    ("Digits", "ByteLevel"): "smollm",
    (_CONTRACTIONS + r"\p{N}" + _REST, "ByteLevel"): "qwen2",
    (_CONTRACTIONS + r"\p{N}{1,3}" + _REST, "ByteLevel"): "llama-bpe",
}


def write_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(tokenizer))

    # The embedding table may have more rows than the tokenizer has tokens.
    tokens = [f"[PAD{number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token.setdefault("bos", False)  # left unsaid, llama.cpp adds one for Llama 3's splitter
    special.add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any]) -> str:
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    shape = tuple(step.get("pattern", {}).get("Regex", step["type"]) for step in steps)
    if tokenizer["model"].get("type") != "BPE" or shape not in _SPLITTERS:
        raise InputError("its tokenizer is not one of SmolLM's, Qwen's or Llama 3's")
    return _SPLITTERS[shape]
