"""Word error rate, without case or punctuation."""

import re
import unicodedata


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def word_error_rate(truth: str, read: str) -> float:
    """A word that the true text breaks over two lines counts as one."""
    expected = words(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", truth))
    distances = list(range(len(expected) + 1))
    for count, word in enumerate(words(read), 1):
        above, distances = distances, [count]
        for index, wanted in enumerate(expected):
            distances.append(min(above[index] + (word != wanted), above[index + 1] + 1, distances[-1] + 1))
    return distances[-1] / len(expected)
