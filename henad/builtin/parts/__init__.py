"""What a built-in model's rule, its tuned kernel and its GPU twin have in common."""

import numpy as np

# Compiled code takes either kind. A numpy integer in place of a literal spares numba a second compilation.
Real = float | np.float32
Whole = int | np.int64
