# Triton for GPUs, whose ONNX Runtime backend runs the fp16 graphs. BASE is NVIDIA's `tritonserver:YY.MM-py3` image:
# docker build -f docker/triton-gpu.Dockerfile --build-arg BASE=... -t voxlane-triton:0.2.0 .
ARG BASE

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home voxlane
USER 10001:10001
ENTRYPOINT ["tritonserver"]
