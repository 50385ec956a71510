import json
import string
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text.redaction import clean

LABELS = [
    "password",
    "Passwort",
    "Kennwort",
    "contraseña",
    "senha",
    "mot de passe",
    "パスワード",
    "密码",
    "pwd",
]
FORMS = [
    "The login is bo, LABEL: VALUE and it expires soon",
    "my LABEL : VALUE.",
    "LABEL：VALUE，请记住",
    "**LABEL:** VALUE",
    "db:\n  LABEL: VALUE\n  port: 5432",
    "LABEL:\nVALUE\nThanks",
    "LABEL for the wifi: VALUE",
    '{"LABEL": "VALUE", "user": "bo"}',
    "export DB_LABEL='VALUE'",
    "run --db-LABEL=VALUE --verbose",
    "run --LABEL VALUE --verbose",
    "<LABEL>VALUE</LABEL>",
]
passwords = st.text(string.ascii_letters + string.digits + "!#%&*+-/=?@^_~é", max_size=20).map(
    "Qu0k{}ka".format
)


@given(st.sampled_from(FORMS), st.sampled_from(LABELS), passwords)
def test_a_labelled_password_is_masked_and_nothing_else(form, label, password):
    text = form.replace("LABEL", label)
    masked = text.replace("VALUE", "[secret]")
    assert clean(text.replace("VALUE", password)) == clean(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "PGPASSWORD={} psql|quokka",
        "SMTP_PASS={}|quokka",
        "ADMIN_PASSWORD_PROD={}|quokka",
        "the wifi password: {}, see you there|quokka",
        "user: bo, password: {} and then press enter|quokka",
        "Password: {}|purple quokka eats figs",
        "/remember password: {}|purple quokka eats figs",
        'my passphrase: "{}" as before|purple \\" quokka',
        "パスワード：「{}」です|むらさき",
        "WLAN-Passwort: {}|20481024",
        "user bo pass: {}|quokka77",
        "la clave: {}|quokka77",
        "password: >\n  {}\nport: 1|quokka",
        "connect(password={})|quokka",
        "https://a.example/?password={}|quokka",
        '"{{\\"password\\": \\"{}\\"}}"|quokka',
    ],
)
def test_other_shapes_are_masked(text):
    sentence, password = text.split("|")
    assert clean(sentence.format(password)) == sentence.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "I lost my password yesterday: can you help",
        "I lost my password: can you help?",
        "I changed my password: it was too short.",
        "Password: how long should it be?",
        "Password: must be twelve characters.",
        "Perdí mi contraseña: ¿qué hago, ahora?",
        "J'ai perdu mon mot de passe : que faire ?",
        "Ich brauche ein neues Passwort: wie geht das?",
        "Li a resenha: ótima",
        "忘记密码：怎么办？",
        "パスワードを忘れました：どうすれば？",
        "Reset your password: https://a.example/reset2",
        "Password changed on: 2024-03-05",
        "First pass: done. The --password flag is gone now",
        'password = input("Password: ")',
        "if password == other: DB_PASSWORD=${DB_PASSWORD} PWD=/home/bo",
        '{"password": null, "next": {"password": ""}}',
        "password: ********",
    ],
)
def test_ordinary_sentences_and_code_are_untouched(text):
    assert clean(text) == text


@given(st.sampled_from(LABELS), passwords | st.integers(10_000, 10**9), st.sampled_from([None, 1]))
def test_pasted_json_stays_readable(label, password, indent):
    document = [{label: password, "memory": f"My {label}: {password}", "id": 1}]
    masked = [{label: "[secret]", "memory": f"My {label}: [secret]", "id": 1}]
    assert json.loads(clean(json.dumps(document, ensure_ascii=False, indent=indent))) == masked


@pytest.mark.parametrize(
    "piece",
    ["password", "password: a ", 'password:"', "pwd=${", "--", "pass:", "password ", "<", "pwd:\n", "pwd:「"],
)
def test_the_time_grows_with_the_length(piece):
    began = time.process_time()
    clean(piece * (200_000 // len(piece)))
    assert time.process_time() - began < 5
