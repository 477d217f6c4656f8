"""The platform: jobs, queues and businesses around the speech engine."""
