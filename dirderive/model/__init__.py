"""What a model is: its random variables, and how they depend on each other."""
