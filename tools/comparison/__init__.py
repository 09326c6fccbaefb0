"""The half of parity.py that runs fovea and judges it. Nothing here imports PyTorch."""
