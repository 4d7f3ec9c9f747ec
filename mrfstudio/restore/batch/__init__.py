"""Many files under one recipe. `run.Batch` steps through them; `run.denoise_files` is one call."""
