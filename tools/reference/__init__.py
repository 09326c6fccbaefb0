"""The half of parity.py that runs the reference. A family is one module here, which is found by itself.

The module defines REFERENCES: its subclass of Family for each model_type in config.json.
A key such as "mistral3/qwen3" names the decoder's type too, and goes first.
"""
