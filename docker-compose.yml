# The shared server. It has no default password, so first:
#
#   printf 'POSTGRES_PASSWORD=%s\nREDIS_PASSWORD=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
#   docker compose up --build --scale worker=3
#
# The web service prints the first admin's password. SCHEDVIZ_* settings go in .env too.
name: schedviz

x-schedviz: &schedviz
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://schedviz:${POSTGRES_PASSWORD:?set it in .env, in letters and digits}@postgres:5432/schedviz
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, in letters and digits}@redis:6379/0
    SCHEDVIZ_DATA_DIR: /data
    SCHEDVIZ_LOG_FORMAT: ${SCHEDVIZ_LOG_FORMAT:-json}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *schedviz
    command: [schedviz, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:8000}:8000
    volumes:
      - web:/data # the secret key
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *schedviz
    command: [schedviz, worker, --concurrency, "2"]
    healthcheck:
      # A worker touches this file every ten seconds for as long as it reaches both stores.
      test: [CMD-SHELL, "find /data/worker-alive -mmin -1 | grep -q ."]
      interval: 15s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: schedviz
      POSTGRES_DB: schedviz
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, in letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, schedviz]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?set it in .env, in letters and digits}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env, in letters and digits}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      start_period: 10s

volumes:
  web:
  postgres:
  redis:
