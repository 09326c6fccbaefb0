"""Asks a running `fovea serve` about a picture, with the openai package."""

import argparse
import base64
import mimetypes
import os
from pathlib import Path

from openai import OpenAI

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("image", type=Path)
parser.add_argument("question")
parser.add_argument("--url", default="http://127.0.0.1:8080/v1")
arguments = parser.parse_args()

kind, _ = mimetypes.guess_type(arguments.image)
picture = f"data:{kind or 'image/*'};base64,{base64.b64encode(arguments.image.read_bytes()).decode()}"

client = OpenAI(base_url=arguments.url, api_key=os.environ.get("LLAMA_API_KEY", "none"))
stream = client.chat.completions.create(
    model=client.models.list().data[0].id,
    messages=[
        {
            "role": "user",
            "content": [
                {"type": "image_url", "image_url": {"url": picture}},
                {"type": "text", "text": arguments.question},
            ],
        }
    ],
    max_tokens=64,
    temperature=0,
    stream=True,
)
for chunk in stream:
    print(chunk.choices[0].delta.content or "", end="", flush=True)
print()
