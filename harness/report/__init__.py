"""Terminal, HTML and exports. Computes no statistics."""
