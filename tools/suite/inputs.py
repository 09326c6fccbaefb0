"""Makes the work. Whatever a cache could remember follows from a seed."""

import random
import subprocess
import textwrap
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from comparison.pictures import ROOT
from growth import requests
from serving.client import example_photo, unseen_photo
from suite.work import Chat, Document, Texts, Turn

WORDS = [word for word in (ROOT / "LICENSE").read_text().split() if word.rstrip(",.").isalpha()]
SHORT_TOKENS = 20
TURN_TOKENS = 100
PAGE_PROMPT = "Convert this page to Markdown."


@dataclass(frozen=True)
class Sizes:
    chat_tokens: int = 16_000
    new_tokens: int = 128
    megapixels: int = 48
    images: int = 30
    pages: int = 20


def random_words(seed: object, count: int) -> str:
    return " ".join(random.Random(str(seed)).choices(WORDS, k=max(1, count)))


@dataclass
class Inputs:
    sizes: Sizes
    folder: Path
    words_per_token: float
    has_page_prompt: bool

    def prose(self, seed: object, tokens: int) -> str:
        return random_words(seed, round(tokens * self.words_per_token))

    def _question(self, seed: int, *images: Path) -> Chat:
        return Chat((Turn("user", self.prose(seed, SHORT_TOKENS), images),))

    def short(self, seed: int) -> Chat:
        return self._question(seed)

    def answer(self, seed: int) -> Chat:
        return replace(self.short(seed), tokens=self.sizes.new_tokens)

    def long_text(self, seed: int) -> Chat:
        return Chat((Turn("user", self.prose(seed, self.sizes.chat_tokens)),))

    def _turns(self, seed: int, count: int, tokens: int) -> Chat:
        roles = ("user", "assistant")
        return Chat(tuple(Turn(roles[n % 2], self.prose((seed, n), tokens)) for n in range(count)))

    def long_chat(self, seed: int) -> Chat:
        markup = 5  # tokens around a turn
        return self._turns(seed, self.sizes.chat_tokens // TURN_TOKENS | 1, TURN_TOKENS - markup)

    def next_turn(self, seed: int) -> Chat:
        earlier = replace(self.long_chat(seed), uses_cache=True)
        turns = (*earlier.turns, Turn("assistant", "Go on."), *self.short(seed).turns)
        return replace(earlier, turns=turns, tokens=self.sizes.new_tokens, earlier=earlier)

    def dialogue(self, seed: int) -> Chat:
        """Ten questions. The model gives the answers between them."""
        return replace(self._turns(seed, 19, SHORT_TOKENS), tokens=SHORT_TOKENS, uses_cache=True)

    def small_schema(self, seed: int) -> Chat:
        """It cannot be completed within the tokens, so every side generates them all."""
        return replace(self.answer(seed), schema=self._endless(3))

    def large_schema(self, seed: int) -> Chat:
        return replace(self.answer(seed), schema=self._endless(100) | {"title": str(seed)})

    def _endless(self, properties: int) -> dict[str, object]:
        return {"type": "array", "items": requests.properties(properties), "minItems": self.sizes.new_tokens}

    def tools(self, seed: int, count: int) -> Chat:
        tools = requests.tools(count)
        for tool in tools:
            arguments = {"type": "object", "properties": {"rows": self._endless(3)}, "required": ["rows"]}
            tool["function"]["parameters"] = arguments | {"title": str(seed)}
        return replace(self.answer(seed), tools=tools)

    def texts(self, seed: int, count: int, tokens: int) -> Texts:
        return Texts(tuple(self.prose((seed, n), tokens) for n in range(count)))

    def _photo_file(self, seed: int) -> Path:
        path = self.folder / f"photo-{seed}.jpg"
        unseen_photo(seed).save(path, quality=90)
        return path

    def photo(self, seed: int) -> Chat:
        return self._question(seed, self._photo_file(seed))

    def known_photo(self, seed: int) -> Chat:
        turns = self.photo(seed).turns
        earlier = Chat((Turn("system", "Be brief."), *turns), uses_cache=True)
        return replace(earlier, turns=(Turn("system", "Answer as a guide would."), *turns), earlier=earlier)

    @cached_property
    def _photo_files(self) -> list[Path]:
        return [self._photo_file(seed) for seed in range(self.sizes.images)]

    def many_photos(self, seed: int) -> Chat:
        return self._question(seed, *self._photo_files)

    @cached_property
    def large_photo_file(self) -> Path:
        """The example photo side by side, since an enlargement would have too little detail to decode."""
        width = round((self.sizes.megapixels * 1e6 * 4 / 3) ** 0.5)
        pixels = np.asarray(example_photo())
        copies = -(-width // pixels.shape[1])
        path = self.folder / "large.jpg"
        Image.fromarray(np.tile(pixels, (copies, copies, 1))[: width * 3 // 4, :width]).save(path, quality=90)
        return path

    def large_photo(self, seed: int) -> Chat:
        return self._question(seed, self.large_photo_file)

    @cached_property
    def _pdf(self) -> Path:
        path = self.folder / "prose.pdf"
        canvas = Canvas(str(path))
        for page in range(self.sizes.pages):
            text = canvas.beginText(72, 770)
            text.setFont("Times-Roman", 11)
            for paragraph in range(6):
                text.textLines([*textwrap.wrap(random_words((page, paragraph), 100), 95), ""])
            canvas.drawText(text)
            canvas.showPage()
        canvas.save()
        return path

    def born_digital(self, _seed: int) -> Document:
        return Document(self._pdf)

    def _pictured(self, file: Path) -> Document:
        return Document(file, "" if self.has_page_prompt else PAGE_PROMPT, self.sizes.new_tokens)

    def scan(self, _seed: int) -> Document:
        stem = self.folder / "scan"
        subprocess.run(["pdftoppm", "-jpeg", "-r", "200", "-singlefile", self._pdf, stem], check=True)
        return self._pictured(stem.with_suffix(".jpg"))

    def blank_pages(self, _seed: int) -> Document:
        path = self.folder / "blank.tiff"
        path.write_bytes(requests.blank_tiff(self.sizes.pages))
        return self._pictured(path)
