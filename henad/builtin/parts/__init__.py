"""The arithmetic and the pictures of the built-in models, some of which their GPU twins share."""

import numpy as np

Real = float | np.float32
