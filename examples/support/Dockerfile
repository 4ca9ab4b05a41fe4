# Any image with python3 (3.11 or later) and its venv module will do.
ARG BASE=python:3.12-slim
FROM $BASE
COPY requirements.txt /opt/
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --requirement /opt/requirements.txt
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /app
COPY agent.py shop.py ./
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
CMD ["python3", "agent.py", "/profile/prompt.md"]
