"""What no choice of sensors can beat, one bound a file."""
