"""A day of load, played through the policy and through others to compare it with."""
