"""Stage 2: wikis, written by a harness through a metering gateway, taken from a folder, or made as controls."""
