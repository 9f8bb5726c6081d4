"""Terms, and what is known about them."""
