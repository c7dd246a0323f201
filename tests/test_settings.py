"""Settings as people write them."""

import pytest

from tokentrail.model.errors import UsageError
from tokentrail.net.client import Http
from tokentrail.settings import load_settings

KEY = "made-up-key-123"
TABLES = ["[rate_limits]", "[endpoints]", "[resolve]", "[rdap_servers]", "[event_fields]", "[[alerts]]"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "items"),
    [
        ("notify", "json://a/1 json://b/2,\n\tjson://c/3,", ["json://a/1", "json://b/2", "json://c/3"]),
        ("notify", '["json://a/1?to=b,c"]', ["json://a/1?to=b,c"]),
        ("ipfs_gateways", "https://a https://b", ["https://a", "https://b"]),
        ("refresh_schedule", "5 min 1h, 2 d,", ["5 min", "1h", "2 d"]),
        ("replay", "my archive, b.warc", ["my archive", "b.warc"]),
    ],
)
def test_a_list_in_a_variable(monkeypatch, name, text, items):
    monkeypatch.setenv(f"TOKENTRAIL_{name.upper()}", text)
    assert getattr(load_settings(), name) == items


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", ["jupiter_key", "proxy"])
def test_a_setting_under_a_table_is_named_and_not_shown(tmp_path, table, name):
    (tmp_path / "tokentrail.toml").write_text(f'{table}\n{name} = "{KEY}"\n')
    with pytest.raises(UsageError, match="above the first table") as raised:
        load_settings()
    assert name in str(raised.value) and table in str(raised.value) and KEY not in str(raised.value)


@pytest.mark.parametrize("table", TABLES[:3])
@pytest.mark.parametrize("value", [KEY, f"12/{KEY}"])
async def test_a_key_under_a_misspelt_name_is_not_shown(tmp_path, table, value):
    (tmp_path / "tokentrail.toml").write_text(f'{table}\njupiter_kye = "{value}"\n')
    with pytest.raises(UsageError, match="jupiter_kye") as raised:
        async with Http(load_settings()):
            pass
    assert KEY not in str(raised.value)


def test_a_tables_own_name_may_be_a_settings_too(tmp_path):
    (tmp_path / "tokentrail.toml").write_text(
        '[resolve]\nproxy = "[::1]:80"\n[rdap_servers]\nhost = "http://127.0.0.1/"\n[[alerts]]\nnotify = "a"\n'
    )
    settings = load_settings()
    assert [*settings.resolve, *settings.rdap_servers, *settings.alerts[0]] == ["proxy", "host", "notify"]


def test_dotenv_names_the_file_unless_a_variable_does(tmp_path, monkeypatch):
    for port, name in enumerate(("tokentrail", "dotenv", "variable")):
        (tmp_path / f"{name}.toml").write_text(f"port = {port}\n")
    (tmp_path / ".env").write_text("TOKENTRAIL_CONFIG=dotenv.toml\n")
    assert load_settings().port == 1
    monkeypatch.setenv("TOKENTRAIL_CONFIG", "variable.toml")
    assert load_settings().port == 2


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("TOKENTRAIL_OFLINE", "TOKENTRAIL_OFFLINE"),
        ("TOKENTRAIL_OFF_LINE", "TOKENTRAIL_OFFLINE"),
        ("TOKENTRAILOFFLINE", "TOKENTRAIL_OFFLINE"),
        ("tokentrail_offline", "TOKENTRAIL_OFFLINE"),
        ("TOKENTRIAL_OFFLINE", "TOKENTRAIL_OFFLINE"),
        ("TOKEN_TRAIL_OFFLINE", "TOKENTRAIL_OFFLINE"),
        ("TOKENTRAIL_PROT", "TOKENTRAIL_PORT"),
        ("TOKENTRAIL_JUPITER_API_KEY", "TOKENTRAIL_JUPITER_KEY"),
        ("TOKENTRAIL_CONFG", "TOKENTRAIL_CONFIG"),
    ],
)
@pytest.mark.parametrize("place", ["variable", ".env"])
def test_a_near_miss_of_a_name_is_refused(tmp_path, monkeypatch, typed, meant, place):
    monkeypatch.setenv(typed, KEY) if place == "variable" else (tmp_path / place).write_text(f"{typed}={KEY}")
    with pytest.raises(UsageError, match=f"no {typed}. Did you mean {meant}") as raised:
        load_settings()
    assert KEY not in str(raised.value)


def test_a_near_miss_in_the_file_names_the_setting(tmp_path):
    (tmp_path / "tokentrail.toml").write_text("ofline = true")
    with pytest.raises(UsageError, match="Did you mean `offline`"):
        load_settings()


def test_other_variables_are_left_alone(monkeypatch):
    for name, value in {
        "SERVICE_HOST": "10.0.0.1",
        "SERVICE_PORT_HTTP": "80",
        "PORT": "tcp://10.0.0.1:80",
        "PORT_80_TCP_PORT": "80",
        "REDIS_PORT": "tcp://10.0.0.2:6379",
        "VERSION": "1",
        "HOME": "/srv",
    }.items():
        monkeypatch.setenv(f"TOKENTRAIL_{name}", value)
    assert load_settings().port == 8417
