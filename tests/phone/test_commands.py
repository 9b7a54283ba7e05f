"""`yourturn phone`. The default server is only ever named, never reached."""

import re
import signal
import stat
import subprocess

import pytest

from tests.phone.servers import TOPIC, free_port, old_ntfy
from tests.support.programs import require
from tests.support.running import COMMAND, TIMEOUT, environment, paths, yourturn
from tests.support.waiting import until
from yourturn import settings
from yourturn.cli.phone import choose_url
from yourturn.errors import UserError
from yourturn.settings import Phone


def setup(home, server, *more, **env):
    return yourturn(home, "phone", "setup", "--server", server, "--keep", 0, *more, **env)


def url(home):
    return settings.load(paths(home).settings).phone.url


def scan(output, path):
    """Draws the blocks light on dark, and reads the picture."""
    lines = [line for line in output.splitlines() if line.startswith(("█", "▀"))]
    rows = [[c in light for c in line] for line in lines for light in ("█▀", "█▄")]
    pixels = b"".join(bytes(255 * on for on in row for _ in range(4)) * 4 for row in rows)
    path.write_bytes(f"P5 {4 * len(rows[0])} {4 * len(rows)} 255\n".encode() + pixels)
    return subprocess.check_output(["zbarimg", "-q", "--nodbus", "--raw", path], text=True).strip()


def test_setup_adds_a_topic_shows_its_code_and_sends_a_test(home, ntfy, configure, tmp_path):
    require(zbarimg="zbar-tools")
    path = configure("# My own words.\n")
    before, done = path.read_text(), setup(home, ntfy.server)
    assert done.returncode == 0, done.stderr
    topic = url(home).removeprefix(f"{ntfy.server}/")
    assert re.fullmatch(r"yourturn-[a-z2-9]{20}", topic)
    assert path.read_text().startswith(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert scan(done.stdout, tmp_path / "code.pgm") == url(home)
    assert ntfy.kinds(topic) == ["message", "message_delete"]


def test_setup_keeps_the_topic_unless_asked_and_copes_without_blocks(home, ntfy, configure):
    configure(f"[phone]\nurl = '{ntfy.url}'")
    done = setup(home, f"{ntfy.server}/", PYTHONIOENCODING="ascii")
    assert (done.returncode, url(home)) == (0, ntfy.url)
    assert "cannot draw a QR code" in done.stdout
    assert setup(home, ntfy.server, "--new-topic").returncode == 0
    assert url(home).startswith(f"{ntfy.server}/yourturn-")


def test_setup_writes_nothing_for_a_wrong_server(home):
    done = setup(home, f"http://127.0.0.1:{free_port()}")
    assert (done.returncode, url(home)) == (1, "")
    assert "Cannot reach" in done.stderr


def test_setup_writes_the_topic_for_a_server_that_wants_a_token(home, serve):
    done = setup(home, serve(auth_default_access="deny-all").server)
    assert (done.returncode, bool(url(home))) == (1, True)
    assert "Put one in [phone] token. Then run `yourturn phone test`." in done.stderr


def test_the_server_is_the_one_given_or_the_present_one_or_the_default():
    mine = Phone(url="https://a.invalid/ntfy/topic")
    assert choose_url(Phone(), None, new_topic=False).startswith("https://ntfy.sh/yourturn-")
    assert choose_url(mine, None, new_topic=False) == mine.url
    assert choose_url(mine, "b.invalid", new_topic=False) == "https://b.invalid/topic"
    assert choose_url(mine, None, new_topic=True) != choose_url(mine, None, new_topic=True)


@pytest.mark.parametrize(
    "server", ["", "http://", "ftp://a.invalid", "https://me:pw@a.invalid", "a.invalid?x", "a b"]
)
def test_what_is_no_server_is_refused(server):
    with pytest.raises(UserError, match="--server takes"):
        choose_url(Phone(), server, new_topic=False)


def test_a_token_does_not_follow_to_another_server():
    with pytest.raises(UserError, match="must not go to another server"):
        choose_url(Phone(url="https://a.invalid/t", token="tk_a"), "b.invalid", new_topic=False)


def test_a_test_needs_a_phone(home):
    done = yourturn(home, "phone", "test")
    assert (done.returncode, "yourturn phone setup" in done.stderr) == (1, True)


def test_a_test_goes_through_every_channel_that_works(home, ntfy, scripted, configure):
    receiver = scripted(lambda _: (200, b""))
    urls = [f"nonsense://{TOPIC}", f"json://{receiver.address}"]
    configure(f"[phone]\nurl = '{ntfy.url}'\napprise = {urls}")
    done = yourturn(home, "phone", "test", "--keep", 0)
    assert (ntfy.kinds(), receiver.methods) == (["message", "message_delete"], ["POST"])
    assert "Apprise URL 2, which cannot withdraw it" in done.stdout
    assert (done.returncode, "rejects URL 1" in done.stderr) == (1, True)
    assert TOPIC not in done.stdout + done.stderr


def test_a_test_names_a_server_too_old(home, scripted, configure):
    configure(f"[phone]\nurl = '{scripted(old_ntfy).url}'")
    done = yourturn(home, "phone", "test")
    assert (done.returncode, "too old" in done.stderr) == (1, True)


def test_an_interrupted_test_is_deleted_too(home, ntfy, configure):
    configure(f"[phone]\nurl = '{ntfy.url}'")
    with subprocess.Popen(
        [*COMMAND, "phone", "test", "--keep", "1m"],
        env=environment(home),
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(ntfy.phone)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == 130
    assert ntfy.phone() == []


def test_a_certificate_must_be_trusted(home, serve, configure, tmp_path):
    require(openssl="openssl")
    key, certificate, address = tmp_path / "key", tmp_path / "cert", f"127.0.0.1:{free_port()}"
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *words.split(), "-keyout", key, "-out", certificate], check=True)
    ntfy = serve(listen_https=address, key_file=str(key), cert_file=str(certificate))
    configure(f"[phone]\nurl = 'https://{address}/{TOPIC}'")
    assert "is not trusted" in yourturn(home, "phone", "test").stderr
    assert ntfy.events() == []
    assert yourturn(home, "phone", "test", "--keep", 0, SSL_CERT_FILE=certificate).returncode == 0
    assert ntfy.kinds() == ["message", "message_delete"]
