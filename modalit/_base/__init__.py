"""Types, threads and compiling: what every other folder may use."""
