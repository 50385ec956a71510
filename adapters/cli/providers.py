"""The model providers that `confidant setup` offers. A test holds the table in docs/models.md to this list."""

from dataclasses import dataclass

RESOURCE = "RESOURCE"  # In an address, stands for the part that only the admin knows.


@dataclass(frozen=True)
class Provider:
    name: str
    address: str  # Empty for OpenAI, which is the default of OPENAI_BASE_URL.
    note: str = ""
    needs_key: bool = True
    background_concurrency: int | None = (
        8  # None leaves the default, for a server that runs one call at a time.
    )

    def serves(self, address: str) -> bool:
        """Return whether `address` is this provider's."""
        start, resource, end = self.address.partition(RESOURCE)
        address = address.rstrip("/")
        return address.startswith(start) and address.endswith(end) if resource else address == self.address


PROVIDERS = [
    Provider("OpenAI", "", "`CONFIDANT_REASONING_EFFORT=low` makes a reasoning model quicker."),
    Provider(
        "Azure", f"https://{RESOURCE}.openai.azure.com/openai/v1", "The model is your deployment's name."
    ),
    Provider(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "It ignores JSON schemas, so only the prompt asks for JSON.",
    ),
    Provider("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    Provider(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "The model is `vendor/name`. Your credit must cover `CONFIDANT_MAX_OUTPUT_TOKENS`.",
    ),
    Provider("DeepSeek", "https://api.deepseek.com"),
    Provider(
        "Ollama",
        "http://127.0.0.1:11434/v1",
        "Start `OLLAMA_CONTEXT_LENGTH=8192 ollama serve`, then run `ollama pull MODEL`.",
        needs_key=False,
        background_concurrency=None,
    ),
    Provider(
        "llama.cpp",
        "http://127.0.0.1:8080/v1",
        "Serve with `--ctx-size 8192 --jinja`.",
        needs_key=False,
        background_concurrency=None,
    ),
    Provider(
        "vLLM",
        "http://127.0.0.1:8000/v1",
        "Serve with `--enable-auto-tool-choice` and the model's `--tool-call-parser`.",
        needs_key=False,
    ),
]


def at(address: str | None) -> Provider:
    """Return the provider at a value of OPENAI_BASE_URL, or a plain one if it is none of the list."""
    unknown = Provider("another server", address or "", needs_key=False, background_concurrency=None)
    return next((provider for provider in PROVIDERS if provider.serves(address or "")), unknown)
