"""Sizing the worker pools. `policy.decide` is a pure function; `service` applies it to Kubernetes."""
