"""The parts of bench_all.py. A row gives one piece of work to an interface of fovea and to a baseline."""
