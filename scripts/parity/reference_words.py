"""Writes what PyTorch transformers computes for the text and speech models, for compare-words.ts.

Needs: pip install torch transformers
"""

import argparse
import base64
import json
import os
import wave
from pathlib import Path

import numpy as np
import torch
import transformers
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

MANIFESTS = Path(__file__).resolve().parents[2] / "models" / "manifests"
TEXT, RERANKER = "minilm-l6-built", "ms-marco-minilm-l6"
QUERY = "Where did I leave the keys?"
PASSAGES = [
    "I put the keys on the kitchen table, next to Zoë's café receipt.",
    "She plays a few keys on the piano.",
    # Too long, so that the cut is compared too.
    "The bus left at 9:15 and nobody was on it. " * 30,
]
MAX_TOKENS = 256
# Large outputs are thinned, so that the stored file stays small.
FEATURE_STRIDE = 97
LOGIT_STRIDE = 256


def load(loader, name: str):
    source = json.loads((MANIFESTS / f"{name}.json").read_text())["source"]
    return loader.from_pretrained(source["repository"], revision=source["revision"])


def packed(tensor: torch.Tensor) -> str:
    return base64.b64encode(tensor.flatten().numpy().astype("<f2").tobytes()).decode()


def text_outputs() -> dict:
    cut = {"max_length": MAX_TOKENS, "return_tensors": "pt"}
    encoder, words = load(AutoModel, TEXT), load(AutoTokenizer, TEXT)
    reranker, pairs = load(AutoModelForSequenceClassification, RERANKER), load(AutoTokenizer, RERANKER)
    return {
        "sentences": [packed(encoder(**words(text, truncation=True, **cut))[0].mean(1)) for text in PASSAGES],
        "relevances": [reranker(**pairs(QUERY, text, truncation="only_second", **cut))[0].item() for text in PASSAGES],
    }


def speech_outputs(sound: Path, name: str) -> dict:
    with wave.open(str(sound)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
        rate = file.getframerate()
    features = load(WhisperFeatureExtractor, name)(samples, sampling_rate=rate, return_tensors="pt").input_features
    model, tokenizer = load(WhisperForConditionalGeneration, name), load(AutoTokenizer, name)
    text = tokenizer.decode(model.generate(features, language="en", task="transcribe")[0], skip_special_tokens=True)
    prompt = tokenizer.convert_tokens_to_ids(["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"])
    ids = prompt + tokenizer.encode(text, add_special_tokens=False)
    logits = model(features, decoder_input_ids=torch.tensor([ids])).logits[0]
    return {
        "features": packed(features.flatten()[::FEATURE_STRIDE]),
        "steps": [{"token": token, "logits": packed(row[::LOGIT_STRIDE])} for token, row in zip(ids, logits)],
        "transcript": text.strip(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=Path, help="English speech, as a 16 kHz mono 16-bit WAV file")
    parser.add_argument("output", type=Path)
    parser.add_argument("--speech", default="whisper-base")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    reference = {
        "madeWith": f"torch {torch.__version__}, transformers {transformers.__version__}, float32",
        "soundFile": os.path.relpath(arguments.sound, arguments.output.parent),
        "models": {"text": TEXT, "reranker": RERANKER, "speech": arguments.speech},
        "query": QUERY,
        "passages": PASSAGES,
        "featureStride": FEATURE_STRIDE,
        "logitStride": LOGIT_STRIDE,
        **text_outputs(),
        **speech_outputs(arguments.sound, arguments.speech),
    }
    arguments.output.write_text(json.dumps(reference, indent=1) + "\n")


if __name__ == "__main__":
    main()
