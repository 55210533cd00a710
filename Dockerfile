FROM python:3.14-slim-bookworm AS build
# For CUDA, give https://download.pytorch.org/whl/cu132.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /source
COPY requirements.txt ./
# PyTorch's index lacks the pinned versions of its dependencies, so those come with the rest.
RUN python -m venv /opt/chestrank \
    && /opt/chestrank/bin/pip install --no-cache-dir --constraint requirements.txt \
        --index-url "$TORCH_INDEX" --no-deps torch torchvision
COPY . ./
RUN /opt/chestrank/bin/pip install --no-cache-dir --constraint requirements.txt .

FROM python:3.14-slim-bookworm
# A new volume takes its owner from the folder that it covers.
RUN groupadd --gid 10001 chestrank \
    && useradd --uid 10001 --gid 10001 --no-log-init --create-home chestrank \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
COPY --from=build /opt/chestrank /opt/chestrank
ENV PATH=/opt/chestrank/bin:$PATH
ENV CHESTRANK_HOME=/data
ENV HF_HOME=/data/cache/huggingface
USER 10001:10001
WORKDIR /home/chestrank
VOLUME /data
EXPOSE 8501
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "-c", \
    "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8501/health')"]
CMD ["chestrank", "serve", "--host", "0.0.0.0", "--port", "8501"]
