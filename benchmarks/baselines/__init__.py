"""What jaxgreedy is measured against. None of it imports jaxgreedy."""
