#!/usr/bin/env python3
"""Check that fovea renders chat templates as transformers does, and fails where it fails."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from chat_cases import AGENT_CHATS, CHATS, cases_of


def templates_in(path: Path) -> dict[str, str]:
    """The sources by name. A JSON file holds none, one, or a list of named ones."""
    if path.suffix != ".json":
        return {str(path): path.read_text()}
    found = json.loads(path.read_text()).get("chat_template") or []
    if isinstance(found, str):
        return {str(path): found}
    return {f"{path} ({entry['name']})": entry["template"] for entry in found}


def describe_difference(expected: str | None, result: dict[str, str]) -> str:
    if result["output"] is None:
        return f"only fovea fails: {result['error']}"
    if expected is None:
        return "only transformers fails"
    at = len(os.path.commonprefix([expected, result["output"]]))
    return f"from character {at}, expected {expected[at : at + 60]!r}, got {result['output'][at : at + 60]!r}"


def check(name: str, source: str, driver: Path) -> bool:
    cases = cases_of(source, [*CHATS, *AGENT_CHATS])
    request = json.dumps({"source": source, "cases": cases})
    reply = subprocess.run([driver], input=request, stdout=subprocess.PIPE, text=True, check=True)
    differences = [
        f"  case {index}: {describe_difference(case['output'], result)}"
        for index, (case, result) in enumerate(zip(cases, json.loads(reply.stdout), strict=True))
        if case["output"] != result["output"]
    ]
    refused = sum(case["output"] is None for case in cases)
    print(f"{name}: {len(cases) - len(differences)} of {len(cases)} agree; transformers refuses {refused}")
    for difference in differences:
        print(difference)
    return not differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, help="Jinja, chat_template.json or tokenizer_config.json"
    )
    parser.add_argument("--driver", type=Path, default=Path("build/fovea_render"))
    arguments = parser.parse_args()
    for path in (arguments.driver, *arguments.files):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    templates = {name: source for path in arguments.files for name, source in templates_in(path).items()}
    if not templates:
        parser.error("none of these files holds a chat template")
    verdicts = [check(name, source, arguments.driver.resolve()) for name, source in templates.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
