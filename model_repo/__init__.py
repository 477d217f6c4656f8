"""What Triton needs beside the weights: configurations, and the Python backend's code."""
