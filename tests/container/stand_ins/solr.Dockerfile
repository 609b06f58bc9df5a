# Stands in for the official solr image, with its paths, user, variables, volume and scripts.
# The context is a conda prefix.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}

COPY lib /opt/conda/lib
COPY libexec/apache-solr /opt/solr
RUN apt-get update && apt-get install --yes --no-install-recommends procps tini && rm -rf /var/lib/apt/lists/*
RUN groupadd --system --gid 8983 solr \
    && useradd --system --uid 8983 --gid 8983 solr \
    && install --directory --owner=8983 --group=0 --mode=0770 /var/solr \
    && mkdir /docker-entrypoint-initdb.d \
    && chmod 0755 /opt/solr/docker/scripts/*

ENV JAVA_HOME=/opt/conda/lib/jvm
ENV PATH=/opt/solr/bin:/opt/solr/docker/scripts:$JAVA_HOME/bin:$PATH \
    SOLR_USER=solr SOLR_UID=8983 SOLR_GROUP=solr SOLR_GID=8983 \
    SOLR_INCLUDE=/etc/default/solr.in.sh SOLR_HOME=/var/solr/data SOLR_PID_DIR=/var/solr \
    SOLR_LOGS_DIR=/var/solr/logs LOG4J_PROPS=/var/solr/log4j2.xml SOLR_JETTY_HOST=0.0.0.0
VOLUME /var/solr
EXPOSE 8983
WORKDIR /opt/solr
USER 8983
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["solr-foreground"]
