"""What a built-in model's rule, its tuned kernel and its GPU twin have in common."""
