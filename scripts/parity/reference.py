"""Writes what PyTorch transformers computes for one picture, for compare.ts to check Lookback's graphs against.

Needs: pip install torch torchvision transformers pillow num2words sentencepiece protobuf
"""

import argparse
import base64
import json
import os
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from transformers import AutoModel, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer

MANIFESTS = Path(__file__).resolve().parents[2] / "models" / "manifests"
PHRASE = "A small house with a red roof, next to a tree."
QUESTION = "Describe the picture in 2 sentences."
REPLIES = ["A house on a lawn.", "Two dogs", "Yes"]
GREEDY_TOKENS = 20
# Large outputs are thinned, so that the stored file stays small.
TOKEN_STRIDE = 5
LOGIT_STRIDE = 16


def read_manifest(name: str) -> dict:
    return json.loads((MANIFESTS / f"{name}.json").read_text())


def load(loader, manifest: dict, **options):
    source = manifest["source"]
    return loader.from_pretrained(source["repository"], revision=source["revision"], **options)


def pixels_of(picture: Image.Image, manifest: dict) -> torch.Tensor:
    image = manifest["image"]
    size = (image["px"], image.get("heightPx", image["px"]))
    values = np.asarray(picture.resize(size, Image.BICUBIC)) / 255
    return torch.tensor((values - image["mean"]) / image["std"]).float().permute(2, 0, 1)[None]


def packed(tensor: torch.Tensor) -> str:
    return base64.b64encode(tensor.flatten().numpy().astype("<f2").tobytes()).decode()


def encoder_outputs(picture: Image.Image) -> dict:
    scene, siglip = read_manifest("dinov2-small"), read_manifest("siglip-base")
    towers = load(AutoModel, siglip)
    phrase_ids = load(AutoTokenizer, siglip)(PHRASE, padding="max_length", max_length=64, return_tensors="pt")
    # The manifest names an ONNX export of this model.
    sentences = "sentence-transformers/all-MiniLM-L6-v2"
    sentence_ids = AutoTokenizer.from_pretrained(sentences)(PHRASE, return_tensors="pt")
    return {
        "scene": packed(load(AutoModel, scene)(pixels_of(picture, scene)).pooler_output),
        "picture": packed(towers.vision_model(pixels_of(picture, siglip)).pooler_output),
        "phrase": packed(towers.text_model(phrase_ids["input_ids"]).pooler_output),
        "sentence": packed(AutoModel.from_pretrained(sentences)(**sentence_ids).last_hidden_state.mean(1)),
    }


def vlm_outputs(picture: Image.Image, manifest: dict) -> dict:
    model = load(AutoModelForImageTextToText, manifest, dtype=torch.float32)
    processor = load(AutoProcessor, manifest, do_image_splitting=False)
    turn = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": QUESTION}]}]
    prompt = processor.apply_chat_template(turn, add_generation_prompt=True)
    ids = processor(text=prompt, images=[picture], return_tensors="pt")["input_ids"]
    pixels = pixels_of(picture, manifest)
    tokens = model.model.connector(model.model.vision_model(pixels).last_hidden_state)[0]

    def reply_log_probability(reply: str) -> float:
        reply_ids = processor.tokenizer(f" {reply}", return_tensors="pt")["input_ids"]
        logits = model(input_ids=torch.cat([ids, reply_ids], 1), pixel_values=pixels[None]).logits
        return logits[0, ids.shape[1] - 1 : -1].log_softmax(-1).gather(1, reply_ids.T).sum().item()

    greedy = model.generate(input_ids=ids, pixel_values=pixels[None], max_new_tokens=GREEDY_TOKENS, do_sample=False)
    return {
        "visualTokens": [packed(row) for row in tokens[::TOKEN_STRIDE]],
        "logits": packed(model(input_ids=ids, pixel_values=pixels[None]).logits[0, -1, ::LOGIT_STRIDE]),
        "greedyText": processor.tokenizer.decode(greedy[0, ids.shape[1] :], skip_special_tokens=True),
        "replyLogProbabilities": {reply: reply_log_probability(reply) for reply in REPLIES},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--vlm", default="smolvlm2-500m")
    arguments = parser.parse_args()
    picture = Image.open(arguments.picture).convert("RGB")
    torch.set_grad_enabled(False)
    reference = {
        "madeWith": f"torch {torch.__version__}, transformers {transformers.__version__}, float32",
        "pictureFile": os.path.relpath(arguments.picture, arguments.output.parent),
        "vlm": arguments.vlm,
        "phraseText": PHRASE,
        "question": QUESTION,
        "greedyTokens": GREEDY_TOKENS,
        "tokenStride": TOKEN_STRIDE,
        "logitStride": LOGIT_STRIDE,
        **encoder_outputs(picture),
        **vlm_outputs(picture, read_manifest(arguments.vlm)),
    }
    arguments.output.write_text(json.dumps(reference, indent=1) + "\n")


if __name__ == "__main__":
    main()
