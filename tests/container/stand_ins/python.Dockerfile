# Stands in for the Dockerfile's base image: Python and pip under /usr/local, no bytecode for the standard library, and no git.
# The context has a conda prefix, since Debian's Python is older.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}

COPY conda /opt/conda
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates netbase tzdata \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && /opt/conda/bin/python -m venv /usr/local \
    && find /opt/conda -name __pycache__ -prune -exec rm -r {} +

# conda's OpenSSL looks for certificates in the prefix where it was first installed.
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
# Behind a proxy with its own certificate authority, pip must trust what the host trusts.
COPY host-certificates.pem /etc/ssl/
ENV PIP_CERT=/etc/ssl/host-certificates.pem
