"""The second stage: from speech to encoder states. It knows nothing of a business's words."""
