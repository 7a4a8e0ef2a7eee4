"""The recorded benchmarks. `make bench` runs them, and the benchmarks chapter reads the results."""
