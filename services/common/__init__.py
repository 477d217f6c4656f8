"""What the services share: settings, the ledger, the bus, the object store and the worker loop."""
