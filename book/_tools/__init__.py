"""The tools that turn chapters into the package, the notebooks and the site."""
