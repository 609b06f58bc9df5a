# Stands in for opensearchproject/opensearch, with its paths, user, variables and ports.
# The context is a conda prefix. There is no entrypoint script, so a launch that needs one fails here.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}

COPY lib /opt/conda/lib
COPY --chown=1000:1000 libexec/opensearch /usr/share/opensearch
WORKDIR /usr/share/opensearch
RUN groupadd --gid 1000 opensearch \
    && useradd --uid 1000 --gid 1000 --home-dir /usr/share/opensearch opensearch \
    && install --directory --owner=1000 --group=1000 . data logs plugins \
    && ln --symbolic /opt/conda/lib/jvm jdk \
    && echo 'network.host: 0.0.0.0' > config/opensearch.yml

ENV JAVA_HOME=/usr/share/opensearch/jdk
ENV PATH=$PATH:$JAVA_HOME/bin:/usr/share/opensearch/bin
USER 1000
EXPOSE 9200 9300 9600 9650
CMD ["opensearch"]
