"""`crosswarp.torch.export`: from a Triton library's Python wrapper to contracts. docs/design/export.md explains it."""
