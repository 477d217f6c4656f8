"""The record of businesses, jobs and lanes. Its modules are plain functions over a `Transaction`."""
