"""Stage 5: tables, intervals, verdicts, figures and pages, all from the run folder alone."""
