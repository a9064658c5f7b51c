"""Writes what PyTorch transformers' DETR computes for one picture, for compare-detector.ts to check against.

Needs: pip install torch torchvision transformers timm pillow
"""

import argparse
import json
import os
from pathlib import Path

import torch
import transformers
from PIL import Image
from reference import load, packed, pixels_of, read_manifest
from transformers import AutoModelForObjectDetection

DETECTOR = "detr-resnet-50"
MIN_CONFIDENCE = 0.4
# The logits are thinned, so that the stored file stays small.
QUERY_STRIDE = 4


def detections_of(output, labels: dict) -> list:
    confidences, classes = output.logits[0].softmax(-1)[:, :-1].max(-1)
    centres, sizes = output.pred_boxes[0].split(2, -1)
    corners = torch.cat([centres - sizes / 2, centres + sizes / 2], -1).clamp(0, 1)
    return [
        {"label": labels[index], "confidence": round(confidence, 4), "box": [round(side, 4) for side in box]}
        for confidence, index, box in zip(confidences.tolist(), classes.tolist(), corners.tolist())
        if confidence >= MIN_CONFIDENCE
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    manifest = read_manifest(DETECTOR)
    model = load(AutoModelForObjectDetection, manifest)
    output = model(pixels_of(Image.open(arguments.picture).convert("RGB"), manifest))
    reference = {
        "madeWith": f"torch {torch.__version__}, transformers {transformers.__version__}, float32",
        "pictureFile": os.path.relpath(arguments.picture, arguments.output.parent),
        "detector": DETECTOR,
        "queryStride": QUERY_STRIDE,
        "logits": packed(output.logits[0, ::QUERY_STRIDE]),
        "boxes": packed(output.pred_boxes),
        "detections": detections_of(output, model.config.id2label),
    }
    arguments.output.write_text(json.dumps(reference, indent=1) + "\n")


if __name__ == "__main__":
    main()
