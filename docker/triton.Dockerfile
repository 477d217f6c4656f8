# Triton for CPUs: NVIDIA's build from the pytriton wheel, whose Python backend runs the int8 graphs.
# From the repository's root: docker build -f docker/triton.Dockerfile -t voxlane-triton:0.2.0 .
# BASE needs glibc, and Python 3.11 with venv and its shared library.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE}
COPY requirements/base.txt /tmp/pins.txt
# Under numpy 2 this Triton says that it is ready, and returns wrong tensors.
RUN python3 -m venv /opt/triton \
    && /opt/triton/bin/pip install --quiet --no-cache-dir --no-deps nvidia-pytriton==0.7.0 \
    && /opt/triton/bin/pip install --quiet --no-cache-dir --no-warn-conflicts "numpy<2" "$(grep '^onnxruntime==' /tmp/pins.txt)" \
    && ln -s /opt/triton/lib/python3.11/site-packages/pytriton/tritonserver /opt/tritonserver \
    && cp /opt/tritonserver/python_backend_stubs/3.11/triton_python_backend_stub /opt/tritonserver/backends/python/ \
    && useradd --uid 10001 --user-group --no-create-home voxlane
# The backend takes its packages from the first python3 on PATH.
ENV PATH=/opt/triton/bin:/opt/tritonserver/bin:$PATH ORT_DISABLE_TELEMETRY=1
USER 10001:10001
EXPOSE 8000 8001 8002
ENTRYPOINT ["tritonserver"]
