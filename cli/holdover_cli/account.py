"""Opens the user's AWS account, and puts whatever goes wrong with it in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from boto3 import Session
from botocore import exceptions
from botocore.config import Config as ClientConfig
from botocore.parsers import ResponseParserError

from holdover.adapters.aws.clients import AWS_ERRORS, error_code, error_message
from holdover.adapters.store import ConflictError, UnreadableError
from holdover.adapters.telemetry import logger
from holdover_cli.options import refuse
from holdover_yaml.config import DEFAULT_PATH
from holdover_yaml.nodes import FileError, Mapping, Scalar, decode, is_null, parse, read_bytes

_PATIENCE = ClientConfig(connect_timeout=3, retries={"mode": "standard", "total_max_attempts": 3})
_OR = "or work from the folder of the config that you mean"
_EXPIRED_CODES = ("ExpiredToken", "ExpiredTokenException", "RequestExpired")
_UNKNOWN_KEY_CODES = (
    "AuthFailure",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
)
_DENIED_CODES = ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
_EXPIRED_LOGINS = (exceptions.SSOError, exceptions.TokenRetrievalError, exceptions.LoginError)


class UnusableError(Exception):
    """The command cannot go on. The text says why, and what to do about it."""


@contextmanager
def aws_session(
    profile: str | None, region: str | None, as_json: bool, config: Path | None = None
) -> Iterator[Session]:
    """Any failure of AWS's inside the block, or an UnusableError, ends the command with exit 2.

    So does an account or Region other than that of `config`, or else of `./holdover.yaml`.
    """
    level = logger.log_level
    logger.setLevel("CRITICAL")  # the workflows log to standard output, as Lambda wants
    try:
        session = _open(profile, region)
        _hold_to(config or DEFAULT_PATH, session)
        yield session
    except (UnusableError, UnreadableError) as error:
        refuse(error, as_json)
    except ConflictError:
        refuse("somebody else changed it at the same moment; run the command again", as_json)
    except ResponseParserError:
        refuse("the reply did not come from AWS; check your proxy and endpoint settings", as_json)
    except AWS_ERRORS as error:
        refuse(" ".join(explain(error).split()), as_json)
    finally:
        logger.setLevel(level)


def explain(error: Exception) -> str:
    if isinstance(error, _EXPIRED_LOGINS):
        return f"your AWS login is missing or has expired; log in again ({error})"
    if not isinstance(error, exceptions.ClientError):
        return str(error)
    code, call = error_code(error), error.operation_name
    if code in _EXPIRED_CODES:
        return "your AWS login has expired; log in again"
    if code in _UNKNOWN_KEY_CODES:
        return f"AWS does not accept these credentials in this Region: {error_message(error)}"
    if code in _DENIED_CODES:
        return f"AWS denies you {call}: {error_message(error)}"
    return f"AWS refuses {call}: {error_message(error)}"


def _open(profile: str | None, region: str | None) -> Session:
    session = Session(profile_name=profile or None, region_name=region or None)
    if not session.region_name:
        raise UnusableError("no AWS Region is set; give --region, or set AWS_REGION")
    try:
        credentials = session.get_credentials()
        if credentials is None:
            raise UnusableError("there are no AWS credentials; log in, or give --profile")
        credentials.get_frozen_credentials()
    except (RuntimeError, ValueError, OSError) as error:
        # botocore raises these bare, for stale credentials and a broken `credential_process`.
        raise UnusableError(
            f"your AWS credentials cannot be used; log in again ({error})"
        ) from None
    return session


def _hold_to(path: Path, session: Session) -> None:
    meant = _top_level_values(path)
    if (region := meant.get("region")) not in (None, session.region_name):
        raise UnusableError(
            f"{path} is for {region}, not {session.region_name}; give --region {region}, {_OR}"
        )
    if not (account := meant.get("account")):
        return
    if (actual := patient_client(session, "sts").get_caller_identity()["Account"]) != account:
        raise UnusableError(f"{path} is for account {account}, not {actual}; give --profile, {_OR}")


def _top_level_values(path: Path) -> dict[str, str]:
    """Not through the loader: a mistake further down must not keep anyone from pausing."""
    try:
        roots = parse(path, decode(path, read_bytes(path))) if path.is_file() else []
    except FileError:
        return {}
    entries = roots[0].entries if roots and isinstance(roots[0], Mapping) else {}
    values = ((key, one) for key, (_, one) in entries.items() if not is_null(one))
    return {key: one.text.strip() for key, one in values if isinstance(one, Scalar)}


def patient_client(session: Any, service: str, region: str | None = None) -> Any:
    return session.client(service, region_name=region, config=_PATIENCE)
