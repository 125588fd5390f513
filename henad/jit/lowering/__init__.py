"""numba's side of `henad.jit`. Only the process that `machine_code` starts imports it."""
