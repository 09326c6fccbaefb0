"""Models that transformers loads and runs whole."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForImageTextToText

from reference.family import Family, ModelInput
from reference.fp8 import dequantised


class Pretrained(Family):
    MODEL_CLASS: ClassVar[Any] = AutoModelForImageTextToText

    @cached_property
    def model(self) -> Any:
        with dequantised(self.folder) as folder:
            model, report = self.MODEL_CLASS.from_pretrained(
                folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
            )
        if report["missing_keys"]:
            raise ValueError(f"transformers did not find {sorted(report['missing_keys'])}")
        return model

    def hidden_states(self, prompt: ModelInput) -> torch.Tensor:
        return self.model.model(input_ids=torch.tensor([prompt.ids]), **prompt.tensors).last_hidden_state[0]

    def greedy_logits(self, prompt: ModelInput, max_tokens: int) -> NDArray[np.float32]:
        ids = torch.tensor([prompt.ids])
        output = self.model.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            **prompt.tensors,
            max_new_tokens=max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
        logits: NDArray[np.float32] = torch.cat(output.logits).numpy()
        if logits.argmax(axis=1).tolist() != output.sequences[0, len(prompt.ids) :].tolist():
            raise RuntimeError("the model's generation settings steer it away from its likeliest tokens")
        return logits
