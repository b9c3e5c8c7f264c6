"""The real models, from the Hugging Face hub."""

import pytest

from tests import needs
from vitrine.search.semantic.model import BertModel, OnnxModel
from vitrine.search.semantic.search import ENGLISH_MODEL, MULTILINGUAL_MODEL
from vitrine.search.semantic.vectors import cosine_similarities, quantised


def loaded(kind, name):
    needs.module("onnxruntime")
    try:
        return kind(name)
    except OSError:
        needs.missing(f"needs {name}, from the Hugging Face hub")


def test_a_model_read_from_safetensors_gives_the_vectors_of_its_onnx_export():
    original, exported = loaded(BertModel, "sentence-transformers/all-MiniLM-L6-v2"), loaded(OnnxModel, ENGLISH_MODEL)
    assert original.embed("A red fox jumps.") == pytest.approx(exported.embed("A red fox jumps."), abs=1e-4)


def test_the_multilingual_model_finds_meaning_across_languages():
    model = loaded(BertModel, MULTILINGUAL_MODEL)
    texts = [
        quantised(model.embed(text)) for text in ("Unser Ofen backt Brot.", "如何申请退款", "Щенкам нужны прививки.")
    ]
    for expected, question in enumerate(["faire du pain", "Ich will mein Geld zurück", "犬の健康"]):
        nearness = cosine_similarities(quantised(model.embed(question)), texts)
        assert nearness.index(max(nearness)) == expected
