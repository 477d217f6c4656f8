"""Work beside recognition. Each kind is a function of the platform and one chore."""
