"""Batches on a Dask cluster. Nothing imports this unless `--scheduler` is given."""
