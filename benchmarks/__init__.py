"""Speed, quality and memory, beside the peers."""
