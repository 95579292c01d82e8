"""Accuracy, calibration, time and memory on a folder of transfer tasks. Run `python -m benchmarks --help`."""
