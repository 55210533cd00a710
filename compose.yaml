# Put POSTGRES_PASSWORD and any other setting in .env. See docs/deployment.md.
name: chestrank

x-chestrank: &chestrank
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  env_file: [{ path: .env, required: false }]

# It gets the settings in .env, since the workers do the downloading and training, but no secret.
x-cluster: &cluster
  CHESTRANK_SCHEDULER: &scheduler ${CHESTRANK_SCHEDULER:-tcp://scheduler:8786}
  CHESTRANK_OIDC_CLIENT_SECRET: ""
  POSTGRES_PASSWORD: ""

services:
  web:
    <<: *chestrank
    environment:
      CHESTRANK_DATABASE_URL: postgresql://chestrank@database:5432/chestrank
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a password of your own in .env}
      CHESTRANK_SCHEDULER: *scheduler
      # After a restart, a run waits this long for the workers to load PyTorch.
      DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT: ${DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT:-120s}
      # A proxy on the host arrives from the network's gateway.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.30.85.1}
    # Publish no other port: Dask runs whatever it is sent.
    ports: ["127.0.0.1:8501:8501"]
    depends_on:
      database: { condition: service_healthy }
      scheduler: { condition: service_healthy }

  scheduler:
    <<: *chestrank
    command: [chestrank, scheduler, --host, scheduler, --port, "8786"]
    environment: *cluster
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('scheduler', 8786))"]

  worker:
    <<: *chestrank
    command: [sh, -c, 'exec chestrank worker --host "$$(hostname -i)"']
    environment: *cluster
    healthcheck: { disable: true }
    deploy: { replicas: 2 }
    depends_on:
      scheduler: { condition: service_healthy }

  database:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: chestrank
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which opens only once the first start has made the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, chestrank]
      interval: 5s
      start_period: 60s

volumes:
  data:
  database:

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.85.0/24, gateway: 172.30.85.1 }]
