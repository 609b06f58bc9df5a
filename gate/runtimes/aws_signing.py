"""AWS Signature Version 4 (SigV4), for Amazon OpenSearch Service domains that accept only IAM principals."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, urlencode

from urllib3.util import parse_url

from gate.engines.launch import RequestSigner
from gate.errors import InputError

REGION_VARIABLE = "RANKGATE_ENGINE_AWS_REGION"
_CREDENTIAL_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SERVICE_NAME = "es"
_REGION_PATTERN = re.compile(r"[a-z]+(-[a-z]+)+-\d+")
_CREDENTIAL_PATTERN = re.compile(r"[!-~]*")


def get_aws_region(variables: Mapping[str, str]) -> str:
    """Return the region to sign for, or an empty string if signing is disabled."""
    return variables.get(REGION_VARIABLE, "").strip()


def get_aws_secrets(variables: Mapping[str, str]) -> tuple[str, ...]:
    """Return the credential values to redact. The tuple is empty if signing is disabled."""
    return tuple(filter(None, _read_credentials(variables))) if get_aws_region(variables) else ()


def create_aws_signer(variables: Mapping[str, str]) -> RequestSigner:
    """Return a signer for the region and the credentials in `variables`.

    botocore's credential provider chain is not used, so no profile is read and no metadata service is contacted.
    """
    region = get_aws_region(variables)
    access_key_id, secret_access_key, session_token = credential_values = _read_credentials(variables)
    if not _REGION_PATTERN.fullmatch(region):
        raise InputError(f"{REGION_VARIABLE} is not an AWS region. Set it to the domain's region, such as eu-west-1.")
    if not (access_key_id and secret_access_key):
        raise InputError(
            f"{REGION_VARIABLE} is set, but AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY is not. In a workflow, run "
            "aws-actions/configure-aws-credentials first. In a shell, run: "
            'eval "$(aws configure export-credentials --format env)"'
        )
    for name, value in zip(_CREDENTIAL_VARIABLES, credential_values, strict=True):
        if not _CREDENTIAL_PATTERN.fullmatch(value):
            raise InputError(f"{name} contains whitespace or a non-ASCII character. Copy the value again.")
    try:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials
    except ImportError:
        raise InputError(
            f"{REGION_VARIABLE} requires botocore. Install RankGate with the extra `aws`, or run: pip install botocore"
        ) from None
    signer = SigV4Auth(Credentials(access_key_id, secret_access_key, session_token or None), _SERVICE_NAME, region)

    def sign_request(method: str, url: str, body: bytes | None) -> dict[str, str]:
        # urllib3 normalises percent-escapes before it sends a request, and the signature must cover that form.
        parsed_url = parse_url(url)
        # botocore sorts the query string, but expects it to be in the canonical encoding already.
        query = urlencode(parse_qsl(parsed_url.query or "", keep_blank_values=True), quote_via=quote)
        request = AWSRequest(method, parsed_url._replace(query=query).url, data=body)
        signer.add_auth(request)
        return dict(request.headers.items())

    return sign_request


def _read_credentials(variables: Mapping[str, str]) -> list[str]:
    return [variables.get(name, "").strip() for name in _CREDENTIAL_VARIABLES]
