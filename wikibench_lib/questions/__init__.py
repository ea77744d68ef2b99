"""Stage 1: questions and rubrics, made from the source alone and then frozen."""
