# Three images: `api` has no torch, `worker` its CPU build, and `gpu-worker` its CUDA build.
FROM python:3.11-slim AS api

ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt PYTHONUNBUFFERED=1
COPY pyproject.toml constraints.txt README.md /src/
COPY service /src/service
COPY workers /src/workers
COPY migrations /src/migrations
COPY cli /src/cli
# A new named volume takes the owner of the folder that it is mounted on.
RUN pip install /src \
    && useradd --uid 10001 --create-home paritywatch \
    && install -d -o paritywatch /blobs /locks
USER 10001
WORKDIR /home/paritywatch
ENTRYPOINT ["paritywatch"]
CMD ["serve", "--host", "0.0.0.0"]

FROM api AS gpu-worker

USER root
# On Linux, the default build of torch is the one with CUDA.
RUN pip install "/src[train]"
USER 10001
CMD ["worker", "--queue", "training"]

FROM api AS worker

ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
USER root
# torch's own dependencies come from the default index, which has their pinned versions.
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch \
    && pip install "/src[train]"
USER 10001
CMD ["worker"]
