"""What a placement maximises, one criterion a file."""
