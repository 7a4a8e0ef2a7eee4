"""The tools that turn chapters into the package, the notebooks and the site."""

import gc
import sys

# jsonschema imports this optional checker of URLs, which compiles grammars for over a second in
# every process that reads a notebook. No notebook's schema uses it.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

# Imports, SymPy and Sphinx make millions of objects that stay alive. At its usual pace the
# collector would spend much of a run on visiting them.
RARELY = 200_000
gc.set_threshold(RARELY)
