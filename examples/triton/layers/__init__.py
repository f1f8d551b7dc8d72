"""The layers of a transformer, in Triton. Nothing in this package knows of Crosswarp."""
