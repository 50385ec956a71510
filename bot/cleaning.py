"""What happens to any text on its way in, before it is stored or sent to a model."""


def clean(text: str) -> str:
    # JSON can carry half a surrogate pair or a NUL, and a database can store neither.
    return text.encode(errors="replace").decode().replace("\0", "").strip()
