"""Stage 4: each fact is judged present and grounded, and each missed fact gets a cause."""
