"""Rows that stay in the partitions of a Dask DataFrame. Only sums over them reach the client."""
