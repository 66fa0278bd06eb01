# Set POSTGRES_PASSWORD and REDIS_PASSWORD in .env first: see docs/operations.md.
x-paritywatch: &paritywatch
  environment: &environment
    PARITYWATCH_DATABASE_URL: postgresql://paritywatch:${POSTGRES_PASSWORD:?set it in .env}@postgres/paritywatch
    PARITYWATCH_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    PARITYWATCH_BLOB_URL: ${PARITYWATCH_BLOB_URL:-file:///blobs}
    # These pass through from .env, where it sets them. The S3 client would take an empty value for
    # a setting, so its variables have none.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_REGION:
    AWS_ENDPOINT_URL:
    AWS_ALLOW_HTTP:
    AWS_TIMEOUT:
    PARITYWATCH_LIMITS: ${PARITYWATCH_LIMITS:-}
    PARITYWATCH_EVALUATION_CONCURRENCY: ${PARITYWATCH_EVALUATION_CONCURRENCY:-}
    PARITYWATCH_TRAINING_CONCURRENCY: ${PARITYWATCH_TRAINING_CONCURRENCY:-}
    PARITYWATCH_SPARE_SLOTS: ${PARITYWATCH_SPARE_SLOTS:-}
    PARITYWATCH_REQUEST_MEMORY_BYTES: ${PARITYWATCH_REQUEST_MEMORY_BYTES:-}
    PARITYWATCH_ADMISSION_SECONDS: ${PARITYWATCH_ADMISSION_SECONDS:-}
    PARITYWATCH_LEASE_SECONDS: ${PARITYWATCH_LEASE_SECONDS:-}
    PARITYWATCH_MAX_ATTEMPTS: ${PARITYWATCH_MAX_ATTEMPTS:-}
    PARITYWATCH_TRAINING_SECONDS: ${PARITYWATCH_TRAINING_SECONDS:-}
    PARITYWATCH_REVISION_SECONDS: ${PARITYWATCH_REVISION_SECONDS:-}
    PARITYWATCH_ACCESS_LOG_DAYS: ${PARITYWATCH_ACCESS_LOG_DAYS:-}
    PARITYWATCH_ENCRYPTION_KEYS: ${PARITYWATCH_ENCRYPTION_KEYS:-}
    PARITYWATCH_OUTBOUND_ALLOW: ${PARITYWATCH_OUTBOUND_ALLOW:-}
    PARITYWATCH_WEBHOOK_TIMEOUT_SECONDS: ${PARITYWATCH_WEBHOOK_TIMEOUT_SECONDS:-}
    PARITYWATCH_WEBHOOK_RETRY_SECONDS: ${PARITYWATCH_WEBHOOK_RETRY_SECONDS:-}
  volumes: ["blobs:/blobs"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

x-worker: &worker
  <<: *paritywatch
  build: {context: ., target: worker}
  healthcheck:
    test: [CMD, paritywatch, check]
    interval: 60s
    timeout: 30s

services:
  postgres:
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: paritywatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, paritywatch]
      interval: 5s
      retries: 20
    restart: unless-stopped

  # It carries job ids that the database can send again, so it keeps nothing on disk.
  redis:
    image: redis:7
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 20
    restart: unless-stopped

  migrate:
    <<: *paritywatch
    build: {context: ., target: api}
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  api:
    <<: *paritywatch
    build: {context: ., target: api}
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *worker
    # Beside a GPU worker, set CPU_WORKER_QUEUE=evaluation, so that no part trains on the CPU.
    command: [worker, --queue, "${CPU_WORKER_QUEUE:-both}"]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: ., target: gpu-worker}
    command: [worker, --queue, training]
    environment:
      <<: *environment
      PARITYWATCH_DEVICE: cuda
      PARITYWATCH_GPU_LOCK_DIR: /locks
    volumes: ["blobs:/blobs", "gpu-locks:/locks"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  postgres:
  blobs:
  gpu-locks:
