# Two images: `api`, without torch, and `worker`, with it.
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

FROM api AS worker

USER root
RUN pip install "/src[train]"
USER 10001
CMD ["worker"]
