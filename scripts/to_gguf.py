#!/usr/bin/env python3
"""Convert a SmolLM2, SmolLM3 or Granite folder to a Q8_0 GGUF file for llama.cpp.

Conda-forge's llama.cpp ships no converter. Needs `pip install gguf numpy`.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Q8_0 = gguf.GGMLQuantizationType.Q8_0

# By model type: llama.cpp's architecture, and its name for the pre-tokenizer.
FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "llama-bpe"),
    "granite": (gguf.MODEL_ARCH.GRANITE, "refact"),
}
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def read_tensors(path: Path) -> Iterator[tuple[str, Floats]]:
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_bytes))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            start, end = entry["data_offsets"]
            file.seek(8 + header_bytes + start)
            values = np.frombuffer(file.read(end - start), STORED_AS[entry["dtype"]])
            if entry["dtype"] == "BF16":
                values = (values.astype(np.uint32) << 16).view(np.float32)
            yield name, values.astype(np.float32, copy=False).reshape(entry["shape"])


def interleave(weights: Floats, heads: int) -> Floats:
    """Reorder each head's rows: llama.cpp rotates neighbours, transformers halves."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(
    writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]
) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    family = FAMILIES[config["model_type"]][1]
    steps = (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [])
    if family == "smollm" and [s["type"] for s in steps] != ["Digits", "ByteLevel"]:
        raise ValueError("of the llama models, only SmolLM2's tokenizer is supported")

    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    template = source / "chat_template.jinja"
    writer.add_chat_template(
        template.read_text(encoding="utf-8")
        if template.exists()
        else read_json(source / "tokenizer_config.json")["chat_template"]
    )


def add_weights(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    shards = sorted(source.glob("model*.safetensors"))
    if not shards:
        raise ValueError("there is no model*.safetensors file")
    architecture = FAMILIES[config["model_type"]][0]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for shard in shards:
        for name, values in read_tensors(shard):
            target = names.get_name(name, try_suffixes=(".weight",))
            if target is None:
                raise ValueError(f"{shard.name} has an unknown tensor, {name}")
            if name.endswith("q_proj.weight"):
                values = interleave(values, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                values = interleave(values, config["num_key_value_heads"])
            if values.ndim == 1:
                writer.add_tensor(target, values)
            else:
                writer.add_tensor(target, gguf.quantize(values, Q8_0), raw_dtype=Q8_0)


def convert(source: Path, out: Path) -> None:
    config = read_json(source / "config.json")
    if config.get("model_type") not in FAMILIES or config.get("rope_scaling"):
        raise ValueError("only SmolLM2, SmolLM3 and Granite are supported")
    architecture = gguf.MODEL_ARCH_NAMES[FAMILIES[config["model_type"]][0]]
    partial = out.with_name(out.name + ".incomplete")
    writer = gguf.GGUFWriter(partial, architecture)
    writer.add_name(out.stem)
    add_settings(writer, config)
    add_tokenizer(writer, source, config)
    add_weights(writer, source, config)
    out.parent.mkdir(parents=True, exist_ok=True)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a Hugging Face model folder")
    parser.add_argument("out", type=Path, help="the GGUF file to write")
    args = parser.parse_args()
    try:
        convert(args.source, args.out)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot convert {args.source}: {error}")


if __name__ == "__main__":
    main()
