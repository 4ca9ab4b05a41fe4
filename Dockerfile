# Any Debian-based image with python3 (3.11 or later) and its venv module will do.
ARG BASE=python:3.12-slim

# Static, because an init container copies it into sandboxes that run any image.
FROM $BASE AS busybox
RUN apt-get update && apt-get install --yes --no-install-recommends busybox-static

# Later stages copy only these lists, so other edits to pyproject.toml keep their cache.
FROM $BASE AS requirements
COPY pyproject.toml /
RUN python3 -c "import pathlib, tomllib; \
project = tomllib.loads(pathlib.Path('/pyproject.toml').read_text()); \
pathlib.Path('/build.txt').write_text('\n'.join(project['build-system']['requires'])); \
pathlib.Path('/run.txt').write_text('\n'.join(project['project']['dependencies']))"

# This venv has the same path as the final one, which the scripts' first lines name.
FROM $BASE AS project
COPY --from=requirements /build.txt /
COPY constraints.txt /
RUN python3 -m venv /opt/hone/venv \
 && /opt/hone/venv/bin/pip install --no-cache-dir --requirement /build.txt --constraint /constraints.txt
COPY . /source
RUN /opt/hone/venv/bin/pip install --no-cache-dir --no-index --no-build-isolation --no-deps \
      --no-warn-script-location --root /installed /source

FROM $BASE
ENV PATH=/opt/hone/venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
COPY --from=busybox /bin/busybox /opt/hone/busybox
COPY --from=requirements /run.txt /opt/hone/requirements.txt
COPY constraints.txt /opt/hone/
# A read-only root can cache no bytecode, so all but the libraries' own tests is compiled here. The official image omits
# the standard library's too.
RUN python3 -m venv /opt/hone/venv \
 && pip install --no-cache-dir --no-compile --requirement /opt/hone/requirements.txt --constraint /opt/hone/constraints.txt \
 && python -m compileall -q -j 0 -x '/tests?/' /opt/hone/venv/lib "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
USER 65532:65532
# The Kubernetes client needs a home. runc gives this one to a user without an account, but crun may give none.
ENV HOME=/
CMD ["python", "-m", "hone.app.operator"]
# Last, so that a change of source replaces this layer alone.
COPY --from=project /installed/opt/hone/venv /opt/hone/venv
