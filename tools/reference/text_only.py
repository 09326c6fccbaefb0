"""Llama, Mistral, Ministral 3, Phi-3, Gemma 3, Qwen2 and Qwen3 without a tower."""

from PIL.Image import Image
from transformers import AutoModelForCausalLM

from comparison.cases import LONG_TEXT
from comparison.questions import Traits
from reference.chat_model import ChatModel
from reference.family import Conversation, ModelInput, Refusal


class TextOnly(ChatModel):
    MODEL_CLASS = AutoModelForCausalLM
    traits = Traits(images=False, more_shapes=LONG_TEXT)

    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        if pictures:
            raise Refusal
        as_strings = [
            message | {"content": "\n".join(part["text"] for part in message["content"])}
            for message in conversation
        ]
        return ModelInput(self.encode(self.render(as_strings)), [], {})

    def plan(self, width: int, height: int) -> tuple[int, int]:
        raise Refusal


REFERENCES = dict.fromkeys(
    ("gemma3_text", "llama", "ministral3", "mistral", "phi3", "qwen2", "qwen3"), TextOnly
)
