"""Model files of every released format, which later releases must go on loading."""
