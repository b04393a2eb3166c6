#!/usr/bin/env python3
"""Write two multilingual GGUF models for QMD to use in the benchmark on a vault: convert.py OUT_DIR

They are OUT_DIR/embed.gguf and OUT_DIR/rerank.gguf, used as those of ../models are. Both read text with
XLM-RoBERTa's vocabulary. Needs gguf, safetensors, numpy and huggingface_hub.
"""
import base64
import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

HEAD = {"classifier.dense": "cls", "classifier.out_proj": "cls.output"}


def add_vocabulary(writer: gguf.GGUFWriter, model: str) -> int:
    """Returns the number of tokens."""
    tokenizer = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text("utf-8"))
    tokens, scores = zip(*tokenizer["model"]["vocab"])
    kinds = dict.fromkeys(["<s>", "<pad>", "</s>", "<mask>"], gguf.TokenType.CONTROL)
    kinds["<unk>"] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")  # GGUF's name for a unigram tokenizer
    writer.add_token_list(tokens)
    writer.add_token_scores(scores)
    writer.add_token_types([int(kinds.get(token, gguf.TokenType.NORMAL)) for token in tokens])
    writer.add_precompiled_charsmap(base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    roles = {"bos": "<s>", "eos": "</s>", "seperator": "</s>", "unknown": "<unk>", "padding": "<pad>"}  # GGUF's spelling
    for role, token in roles.items():
        writer.add_uint32(f"tokenizer.ggml.{role}_token_id", tokens.index(token))
    return len(tokens)


def convert(model: str, out: Path, pooling: gguf.PoolingType, context: int) -> None:
    config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
    writer = gguf.GGUFWriter(out, "bert")
    sizes = {
        "context_length": context,
        "block_count": config["num_hidden_layers"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "attention.head_count": config["num_attention_heads"],
    }
    for key, size in sizes.items():
        writer.add_uint32(f"bert.{key}", size)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(pooling)
    writer.add_token_type_count(config["type_vocab_size"])
    token_count = add_vocabulary(writer, model)
    # RoBERTa counts positions from after its padding token.
    first_position = config["max_position_embeddings"] - 512
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for key, tensor in load_file(hf_hub_download(model, "model.safetensors")).items():
        layer, kind = key.removeprefix("roberta.").rsplit(".", 1)
        if kind == "position_ids" or layer.startswith("pooler"):
            continue
        if "position_emb" in layer:
            tensor = np.resize(tensor[first_position:], (context, tensor.shape[1]))  # past 512 they repeat
        if "word_emb" in layer:
            tensor = tensor[:token_count]
        writer.add_tensor(f"{HEAD.get(layer) or names.get_name(layer)}.{kind}", tensor.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    # QMD cuts each chunk to the embedder's context. This one was trained on 128 tokens, and is lost on many more.
    embedder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    convert(embedder, folder / "embed.gguf", gguf.PoolingType.MEAN, 128)
    convert("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", folder / "rerank.gguf", gguf.PoolingType.RANK, 1024)
