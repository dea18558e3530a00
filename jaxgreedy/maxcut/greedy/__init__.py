"""Running a greedy algorithm on many graphs from many starts, and refining its cuts."""
