"""The live worker: it holds each of its streams, in one process, from the first packet to the stored job."""
