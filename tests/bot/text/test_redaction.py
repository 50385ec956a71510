import pytest

from bot.text.redaction import clean
from tests.chat import files_holding

NOISE = "a1B2c3D4e5" * 3
CARD = "4111 1111 1111 1111"
PASSWORD = "Qu0kka&7"


@pytest.mark.parametrize(
    "text",
    [
        *(f"Use {{}} now|{prefix}{NOISE}" for prefix in ("sk-proj-", "xoxb-", "ghp_", "AIza")),
        "密钥是{}。|AKIA" + "A1" * 8,
        f"Token {{}}|M{NOISE[:24]}.abcdef.{NOISE}",
        f"Authorization: Bearer {{}}|{NOISE}",
        f"API_KEY={{}}|{NOISE}",
        "postgres://ana:{}@db/app|hunter2",
        f"{{}} there|-----BEGIN RSA PRIVATE KEY-----\n{NOISE}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_keys_are_masked(text):
    sentence, secret = text.split("|")
    assert clean(sentence.format(secret)) == sentence.format("[secret]")


@pytest.mark.parametrize(
    "card",
    [
        CARD,
        CARD.replace(" ", " - "),
        "5555-5555-5555-4444",
        "3782 822463 10005",
        "2223003122003222",
        "４" + "１" * 15,
    ],
)
def test_cards_are_masked(card):
    assert clean(f"卡号{card} 12/29") == "卡号[card number] 12/29"


@pytest.mark.parametrize(
    "text",
    [
        "<@4111111111111111> in <#4111111111111111>",
        "https://discord.com/channels/4111111111111111/4111111111111111",
        "Call +49 151 1234 5678 or 415-555-0132 415-555-0199",
        "The task-management-for-everyone secret is patience; use sk-learn-compatible-models",
        "A score of 0.4111111111111111",
    ],
)
def test_other_text_is_untouched(text):
    assert clean(text) == text


def test_a_long_file_is_masked_wherever_its_secrets_lie():
    secrets = (
        f"Password:\n{PASSWORD}\n-----BEGIN PRIVATE KEY-----\n{NOISE}\n{NOISE}\n-----END PRIVATE KEY-----"
    )
    for length in range(49_850, 50_010, 7):
        assert clean(f"{'.' * length}\n{secrets}\nEnd")[length:] == "\nPassword:\n[secret]\n[secret]\nEnd"


def test_dates_are_not_cards():
    for n in range(10, 29):
        text = f"From 2024-03-{n} 2024-{n % 12 + 1:02}-15, at 202403{n}120000, in 2001 2002 2003 20{n}"
        assert clean(text) == text


async def test_no_way_in_takes_a_secret_to_the_store_or_the_model(chat, model, data_dir):
    text = f"Pay with {CARD} and sk-{NOISE} and password: {PASSWORD}"
    await chat.direct("ana", "Hello", id="1")
    await chat.direct("ana", text, edit="1")
    await chat.chatter("ana", "general", text)
    for opening in ("/memory note ", "/confidant persona space ", "/memory remind in 2 hours "):
        await chat.mention("ana", "general", opening + text, admin=True)
    await chat.mention("bo", "general", "Hello", name=text)
    for opening in ("", "/remember ", "/ask ", "/memory edit 1 Do ", "/memory import Also "):
        await chat.direct("ana", opening + text)
    await chat.press("ana", "Import")
    assert "Pay with [card number] and [secret]" in model.last_prompt
    for secret in (CARD, NOISE, PASSWORD):
        assert not any(secret in prompt for prompt in model.prompts)
        assert files_holding(data_dir, secret) == []
