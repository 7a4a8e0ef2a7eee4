"""The tools that turn chapters into the package, the notebooks and the site."""

import sys

# jsonschema imports this optional checker of URLs, which compiles grammars for over a second in
# every process that reads a notebook. No notebook's schema uses it.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
