import os

from hypothesis import settings

# The workers of pytest-xdist already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Tests judge the machine code; those of the interpreted way unset this.
os.environ["UNMIX_ALWAYS_COMPILE"] = "1"
