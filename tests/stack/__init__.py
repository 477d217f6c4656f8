"""Real servers on loopback, and the cluster's services on top of them."""
