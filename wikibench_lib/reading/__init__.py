"""Stage 3: a reader answers each question under each condition."""
