# From the repository's root:
#   docker build -f cluster/Dockerfile -t rumorray:0.1.0 .
#   docker build -f cluster/Dockerfile -t rumorray:0.1.0-cuda --build-arg DEVICE=cuda .
ARG DEVICE=cpu

FROM python:3.11-slim-bookworm AS cpu
ENV TORCH_INDEX=https://download.pytorch.org/whl/cpu

# Not the runtime image: on a GPU, DeepSpeed asks nvcc for its version.
FROM nvidia/cuda:13.0.2-devel-ubuntu24.04 AS cuda
ENV TORCH_INDEX=https://download.pytorch.org/whl/cu130
RUN apt-get update && apt-get install --yes --no-install-recommends python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM ${DEVICE}
# KubeRay's own probes call wget, and the cluster launcher calls ps, ssh and rsync in a login shell.
RUN apt-get update && apt-get install --yes --no-install-recommends \
        openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv \
    && echo 'PATH=/opt/venv/bin:$PATH' > /etc/profile.d/venv.sh \
    && useradd --create-home --non-unique --uid 1000 ray
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1

WORKDIR /app
COPY constraints.txt ./
RUN pip install --index-url "$TORCH_INDEX" "$(grep '^torch==' constraints.txt)"
# boto3 is for the launcher's autoscaler.
COPY pyproject.toml README.md /src/
COPY rumorray /src/rumorray
RUN pip install --constraint constraints.txt '/src[deepspeed,encoders,postgres]' boto3
COPY jobs jobs
RUN install --directory --owner=1000 runs

USER 1000
# rumorray/engine/cluster.py says why each of these is needed to keep Ray from calling out.
ENV HOME=/home/ray RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL="" RAY_AUTH_MODE=token
RUN mkdir ~/.ray && echo '{}' > ~/ray_bootstrap_config.yaml
CMD ["rumorray", "--help"]
