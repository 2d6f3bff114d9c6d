"""Real sentence embeddings: Debian's package descriptions through all-MiniLM-L6-v2."""

import re
import subprocess
from pathlib import Path

import numpy as np

_MODEL = "Xenova/all-MiniLM-L6-v2"
_CACHE = Path.home() / ".cache" / "streamcore" / "descriptions.npy"


def descriptions():
    listing = subprocess.check_output(["apt-cache", "dumpavail"], text=True)
    texts = sorted(set(re.findall(r"^Description(?:-en)?: (.+)$", listing, re.MULTILINE)))
    return np.random.default_rng(0).permutation(texts).tolist()


def sentence_embeddings():
    """Unit vectors of 384 floats. They take a few minutes to make, and are then kept."""
    if not _CACHE.exists():
        _CACHE.parent.mkdir(parents=True, exist_ok=True)
        np.save(_CACHE, _embedded(descriptions()[:60_000]))
    return np.load(_CACHE)


def _embedded(texts):
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_MODEL, "tokenizer.json")).compile()
    model, parts = InferenceSession(hf_hub_download(_MODEL, "onnx/model.onnx")), []
    for start in range(0, len(texts), 64):
        tokens = tokenizer.encode_batch(texts[start : start + 64])
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        # The model's tokenizer pads every text to 128 tokens, and most have about ten.
        longest = mask.sum(axis=1).max()
        ids, mask = ids[:, :longest], mask[:, :longest]
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        parts.append(np.einsum("ijk,ij->ik", model.run(None, inputs)[0], mask))
    vectors = np.concatenate(parts).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
