# Two workers and their three servers on one machine. See docs/scale-out.md.
name: tokentrail

x-tokentrail: &tokentrail
  build: .
  init: true
  restart: unless-stopped
  # Provider keys and other settings.
  env_file: [{ path: .env, required: false }]
  environment:
    TOKENTRAIL_DB: mongodb://tokentrail:${SERVER_PASSWORD:?put it in .env}@mongo/tokentrail?authSource=admin
    TOKENTRAIL_REDIS_URL: redis://:${SERVER_PASSWORD}@redis
    TOKENTRAIL_AMQP_URL: amqp://tokentrail:${SERVER_PASSWORD}@rabbitmq/
    TOKENTRAIL_API_TOKEN: ${TOKENTRAIL_API_TOKEN:?put it in .env}
    TOKENTRAIL_FEEDS: ${TOKENTRAIL_FEEDS:-true}
    TOKENTRAIL_HOST: 0.0.0.0
    TOKENTRAIL_PORT: "8417"
  volumes: [archive:/data]
  depends_on:
    mongo: { condition: service_healthy }
    redis: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8417); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
    start_period: 30s

x-starting: &starting
  interval: 30s
  timeout: 15s
  start_period: 2m

services:
  worker:
    <<: *tokentrail
    command: [run]
    deploy: { replicas: 2 }
    # Time to finish the messages and reads under way.
    stop_grace_period: 60s

  dashboard:
    <<: *tokentrail
    command: [serve]
    ports: ["127.0.0.1:8417:8417"]

  mongo:
    # MongoDB 8 refuses to start on Linux 6.19 to 7.0.13. A volume that 8.0 made needs MONGO_VERSION=8.0 in .env.
    image: mongo:${MONGO_VERSION:-7.0}
    restart: unless-stopped
    environment:
      MONGO_INITDB_ROOT_USERNAME: tokentrail
      MONGO_INITDB_ROOT_PASSWORD: ${SERVER_PASSWORD}
    volumes: [mongo:/data/db]
    healthcheck:
      <<: *starting
      # By its name: while it makes the user, a passing server listens on loopback alone.
      test: [CMD, mongosh, --quiet, --host, mongo, --eval, "db.adminCommand('ping')"]

  redis:
    image: redis:8
    restart: unless-stopped
    # It holds only locks and rate limits, which need no saving.
    command: [redis-server, --save, "", --requirepass, "${SERVER_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${SERVER_PASSWORD}
    healthcheck:
      <<: *starting
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  rabbitmq:
    image: rabbitmq:4
    restart: unless-stopped
    # RabbitMQ files its queues under its host name, so a new name would lose them.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: tokentrail
      RABBITMQ_DEFAULT_PASS: ${SERVER_PASSWORD}
    ports: ["127.0.0.1:5672:5672"]
    volumes: [rabbitmq:/var/lib/rabbitmq]
    healthcheck:
      <<: *starting
      # Not rabbitmq-diagnostics: run as root at first start, it writes a cookie that the server cannot read.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]

volumes:
  archive:
  mongo:
  rabbitmq:
