"""The parts of bench_server.py."""
