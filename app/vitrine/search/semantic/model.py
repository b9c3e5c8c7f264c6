"""A sentence-embedding model in ONNX form, run on the CPU."""

import hashlib
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

CHUNK_TOKENS = 256
CHUNK_OVERLAP_TOKENS = 32

_FILES = ("onnx/model.onnx", "tokenizer.json")


class Embedder(Protocol):
    identity: str  # changes whenever the vectors would

    def embed(self, text: str) -> NDArray[np.float32]:
        """One row for each chunk of the text, and at least one. Called from several threads."""


class OnnxModel:
    """Mean pooling over a transformer's last layer, as sentence-transformers models are trained."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        weights, vocabulary = _files(name)
        self.identity = f"{_digest(weights)} {_digest(vocabulary)} {CHUNK_TOKENS} {CHUNK_OVERLAP_TOKENS}"
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for queries
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [model_input.name for model_input in self._session.get_inputs()]

    def embed(self, text: str) -> NDArray[np.float32]:
        opening, *tokens, closing = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        length = CHUNK_TOKENS - 2
        starts = range(0, max(len(tokens) - CHUNK_OVERLAP_TOKENS, 1), length - CHUNK_OVERLAP_TOKENS)
        # One at a time: in a padded batch, a vector's last bits would depend on its neighbours.
        return np.array([self._vector([opening, *tokens[start : start + length], closing]) for start in starts])

    def _vector(self, tokens: list[int]) -> NDArray[np.float32]:
        ids = np.array([tokens], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        layer = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        vector: NDArray[np.float32] = layer[0].mean(axis=0)
        return vector


def _files(name: str) -> list[Path]:
    folder = Path(name)
    if folder.is_absolute() or folder.is_dir():
        return [folder / file for file in _FILES]
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(name, file)) for file in _FILES]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
