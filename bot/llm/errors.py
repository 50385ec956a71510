"""What a provider's error means. The status alone does not say: a 400 can be a bad key or an empty balance."""

import re

import openai

from memory.errors import OutageError


class ModelError(Exception):
    """A failed call. Its message completes "Sorry, ...", and quotes neither the prompt nor the provider."""

    tokens = 0  # What it cost all the same.


class ModelOutageError(ModelError, OutageError):
    """A failed call for which the request was not at fault."""


class ModelTimeoutError(ModelError):
    """A call that ran past a deadline. A job that keeps meeting this is set aside."""


class PromptRejectedError(ModelError):
    """The provider refuses this prompt, and may take one that holds less."""


class PromptTooLongError(PromptRejectedError):
    """The prompt does not fit the model's context."""


FILTERED = "the model's provider refused that text"

_NO_CREDIT = re.compile(
    r"insufficient[_ ](?:quota|balance|credits?|funds)|credit[_ ]balance|more credits|billing_hard_limit"
)
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|expired|missing)\W?.{0,12}api[_ -]?key|api[_ -]?key.{0,24}(?:invalid|not valid|expired)"
)
_FILTER = re.compile(
    r"content[_ ](?:filter|policy|management|exists risk)|moderation|flagged|data_inspection|prohibited_content"
    r"|safety|usage polic|guardrail"
)
_TOO_LONG = re.compile(
    r"context[_ ](?:length|window|size|limit)|(?:prompt|input) is too long|too many (?:input )?tokens"
    r"|exceeds the maximum number of tokens|maximum prompt length|reduce the length"
)


def error_text(error: openai.APIError) -> str:
    return f"{error.message} {error.code} {error.param} {error.body}".lower()


def stated_cause(error: openai.APIError) -> ModelError | None:
    """Return the failure that an error names, whatever its status, or None if it names none."""
    text, status = error_text(error), getattr(error, "status_code", None)
    if status == 402 or _NO_CREDIT.search(text):
        return ModelOutageError("the model's account is out of credit, which an admin must top up")
    if _FILTER.search(text) and status != 401:
        return PromptRejectedError(FILTERED)
    if status in (401, 403) or _BAD_KEY.search(text):
        return ModelOutageError("the model's provider rejected OPENAI_API_KEY, which an admin must correct")
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return PromptTooLongError("that is too long for my model's context")
    return None


def as_model_error(error: Exception) -> ModelError:
    if isinstance(error, ModelError):
        return error
    if isinstance(error, openai.APIError) and (stated := stated_cause(error)):
        return stated
    match error:
        case TimeoutError() | openai.APITimeoutError():
            return ModelTimeoutError("the model took too long")
        case openai.NotFoundError():
            return ModelOutageError(
                "the provider has no such model, so an admin must check CONFIDANT_MODEL and OPENAI_BASE_URL"
            )
        case openai.RateLimitError():
            return ModelOutageError("the model is busy")
        case openai.APIConnectionError():
            return ModelOutageError("the model cannot be reached")
        case openai.APIStatusError():
            kind = PromptRejectedError if error.status_code in (400, 422) else ModelOutageError
            return kind(f"the model answered with error {error.status_code}")
    return ModelOutageError("the model's answer could not be read")
