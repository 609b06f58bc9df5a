# GitHub builds this in every job that names no release, so it has few steps and compiles no C.
ARG BASE_IMAGE=python:3.14-slim-trixie
FROM ${BASE_IMAGE}

COPY . /opt/rankgate/
# pip runs beside apt. git and its libraries are unpacked, since installing them brings Perl, which no command of
# ours uses. The base has the CA certificates.
# The workspace belongs to the runner's user, and the runner replaces HOME, so only a system safe.directory holds.
# A copy of the action that went through a zip file has lost post.py's mode.
# botocore only signs requests and resolves credentials, so the other services' API models are removed.
# Bytecode holds its source's time, which saving a layer can move by a second, so the sources get a settled one.
RUN set -eu; \
    touch /tmp/start; \
    python -B -m pip install --no-cache-dir --no-compile --disable-pip-version-check --root-user-action=ignore \
        --require-hashes --only-binary=:all: --no-deps --requirement /opt/rankgate/requirements.lock & pip=$!; \
    mkdir /tmp/git; chown _apt /tmp/git; cd /tmp/git; \
    apt-get update --error-on=any; \
    apt-get install --simulate --no-install-recommends git > plan; \
    apt-get download $(awk '$1 == "Inst" && $2 !~ /perl|^git-man$/ { print $2 }' plan); \
    for package in *.deb; do \
        dpkg-deb --fsys-tarfile "$package" > files.tar; \
        tar --extract --file=files.tar --directory=/ --keep-directory-symlink \
            --exclude="changelog*" --exclude=contrib --exclude=./usr/share/locale --exclude=./usr/share/man \
            --exclude=./usr/share/perl5 --exclude=gitweb --exclude=scalar --exclude=git-shell --exclude=git-daemon \
            --exclude=git-http-backend --exclude=git-http-push --exclude=git-imap-send --exclude=git-sh-i18n--envsubst; \
    done; \
    git config --system safe.directory '*'; \
    wait $pip; \
    cd /usr/local/lib/python3*/site-packages; \
    find numpy -name tests -prune -exec rm -r {} +; \
    find botocore/data -mindepth 1 -maxdepth 1 -type d \
        ! -name signin ! -name sso ! -name sso-oidc ! -name sts -exec rm -r {} +; \
    find . -name '*.py' -newer /tmp/start -exec touch --reference=/usr/local/bin/python {} +; \
    rm -rf /tmp/start /tmp/git /var/lib/apt/lists/* /var/cache/apt/*; \
    cd /opt/rankgate; \
    mv templates gate/; \
    chmod 755 post.py; \
    python -E -s precompile.py

# No shell, which would drop variables such as INPUT_GITHUB-TOKEN. Python imports from the script's folder,
# never from the pull request's, and -E -s shut out the job's PYTHONPATH and HOME.
ENTRYPOINT ["/usr/local/bin/python", "-E", "-s", "-u", "/opt/rankgate/entrypoint.py"]
