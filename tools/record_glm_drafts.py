#!/usr/bin/env python3
"""Records the drafts of transformers' MtpLayer for the tiny GLM-OCR, in tests/data/parity/drafts.

llama.cpp does not run that layer. It needs requirements-reference.txt.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from comparison.pictures import ROOT
from comparison.records import write_record
from record_drafts import DRAFTS, LEAST_RATIO, QUESTION, TOKENS, picture
from reference.glm_ocr import GlmOcr
from tiny import KINDS

KIND = "glm-ocr"


def record_case(model: GlmOcr, with_picture: bool) -> dict[str, object]:
    content = [*([{"type": "image"}] if with_picture else []), {"type": "text", "text": QUESTION}]
    prompt = model.prepare([{"role": "user", "content": content}], [picture()] if with_picture else [])
    answer = list(range(70, 70 + TOKENS))  # any will do, and the model's own may stop at once
    steps = []
    for at in range(1, len(answer)):
        drafts = []
        for logits in model.draft_logits(prompt, answer[:at], DRAFTS):
            (best, second), (token, _) = logits.softmax(0).topk(2)
            if best <= LEAST_RATIO * second:
                break
            drafts.append(int(token))
        steps.append({"after": at, "drafts": drafts})
    return {"prompt_tokens": len(prompt.ids), "answer": answer, "steps": steps}


def main() -> None:
    with TemporaryDirectory() as folder, torch.no_grad():
        KINDS[KIND](Path(folder))
        model = GlmOcr(Path(folder))
        cases = {name: record_case(model, name == "image") for name in ("text", "image")}
    write_record(ROOT / "tests" / "data" / "parity" / "drafts" / f"{KIND}.json", cases)


if __name__ == "__main__":
    main()
