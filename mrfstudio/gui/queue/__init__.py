"""The batch queue: a window in which many files are denoised alike."""
