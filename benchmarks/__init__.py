"""Benchmarks. `make bench` runs them all."""

import compileall
import re

import praxist_pipeline

# As pip does for a wheel. A checkout under PYTHONDONTWRITEBYTECODE would be compiled again by every command.
for folder in (*praxist_pipeline.__path__, "assets", "resources"):
    compileall.compile_dir(folder, quiet=2, rx=re.compile(r"/examples/.+/"))
