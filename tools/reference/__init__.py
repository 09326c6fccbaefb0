"""The half of parity.py that runs the reference. A family is one module here, which is found by itself.

The module defines REFERENCES: its subclass of Family for each model_type in config.json.
"""
