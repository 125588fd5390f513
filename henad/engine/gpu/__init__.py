"""Steps batches of runs on a GPU. Only the driver process (`server`) imports wgpu."""
