# docker compose -f compose.yaml -f deploy/compose.gpu.yaml up --build --detach
# The host needs NVIDIA's driver and Container Toolkit.
services:
  worker:
    build:
      args:
        TORCH_INDEX: https://download.pytorch.org/whl/cu132
    deploy:
      replicas: 1
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
