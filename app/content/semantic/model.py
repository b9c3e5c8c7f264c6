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
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(CHUNK_TOKENS, stride=CHUNK_OVERLAP_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for queries
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [model_input.name for model_input in self._session.get_inputs()]

    def embed(self, text: str) -> NDArray[np.float32]:
        well_formed = text.encode(errors="replace").decode()
        (first,) = self._tokenizer.encode_batch([well_formed])  # unlike encode(), this lets go of the GIL
        vectors = []
        # One at a time: in a padded batch, a vector's last bits would depend on its neighbours.
        for chunk in (first, *first.overflowing):
            given = {"input_ids": chunk.ids, "attention_mask": chunk.attention_mask, "token_type_ids": chunk.type_ids}
            layer = self._session.run(None, {name: np.array([given[name]], np.int64) for name in self._inputs})[0]
            vectors.append(layer[0].mean(axis=0))
        return np.array(vectors, np.float32)


def _files(name: str) -> list[Path]:
    folder = Path(name)
    if folder.is_absolute() or folder.is_dir():
        return [folder / file for file in _FILES]
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(name, file)) for file in _FILES]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
