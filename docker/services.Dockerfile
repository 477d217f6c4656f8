# Every voxlane command. From the repository's root: docker build -f docker/services.Dockerfile -t voxlane:0.2.0 .
# BASE needs glibc, and python3 (3.11.4 or later) with venv.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# `lm` is 700 MB, and needed only to build language models over words. Without it: EXTRAS="--extra cluster".
ARG EXTRAS="--extra cluster --extra lm"
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_PYTHON=/opt/voxlane/bin/python
WORKDIR /source
COPY pyproject.toml ./
COPY requirements/dev.txt pins.txt
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet --no-cache-dir --constraint pins.txt uv \
    && python3 -m venv --without-pip /opt/voxlane \
    && /opt/uv/bin/uv pip install --quiet --constraint pins.txt --requirement pyproject.toml ${EXTRAS}
COPY . .
RUN /opt/uv/bin/uv pip install --quiet --no-deps .

FROM ${BASE}
COPY --from=build /opt/voxlane /opt/voxlane
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home voxlane && install -d -o voxlane -g voxlane /data
ENV PATH=/opt/voxlane/bin:$PATH HOME=/data VOXLANE_DATA=/data/voxlane VOXLANE_CACHE=/data/cache \
    NUMBA_CACHE_DIR=/data/numba ORT_DISABLE_TELEMETRY=1
USER 10001:10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["voxlane"]
CMD ["--help"]
