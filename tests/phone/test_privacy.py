"""Mistakes in the settings and a refused token, with a real ntfy server and a real desktop."""

from tests.e2e.conftest import desktop
from tests.support.running import Running, paths, yourturn
from tests.support.waiting import until

__all__ = ["desktop"]


def test_a_wrong_rule_still_keeps_its_project_off_the_phone(home, ntfy, configure, claude, stack):
    rule = "[[rules]]\nproject = 'client'\nphone = false\nsound = 'ding.wav'"
    configure(f"[phone]\nurl = '{ntfy.url}'\nafter = 0\ndetails = true\n{rule}", "burst_window = 0")
    stack.callback(yourturn, home, "stop")
    assert "entry 1: sound cannot be" in yourturn(home, "start").stderr
    claude("client").ask_approval()
    until(lambda: "alert was raised" in yourturn(home, "explain", "client").stdout)
    claude("shop").ask_approval()
    assert [event["title"] for event in until(ntfy.events)] == ["Needs approval: shop"]


def test_a_file_that_is_away_for_a_moment_leaves_the_push_and_the_rules(
    home, ntfy, configure, claude
):
    rule = "[[rules]]\nproject = 'scratch'\nenabled = false"
    path = configure(f"[phone]\nurl = '{ntfy.url}'\nafter = 0\n{rule}")
    with Running(home) as monitor:
        claude().ask_approval()
        until(ntfy.events)
        backup = path.rename(paths(home).settings.with_name("aside"))
        claude("scratch").ask_approval()
        monitor.wait_for("held", reason="silenced")
        backup.rename(path)
    assert ntfy.kinds() == ["message"]


def test_a_refused_token_is_said_on_the_desktop_until_it_is_mended_and_again_after(
    home, serve, configure, claude, desktop
):
    def said():
        return [each for each in desktop.notifications() if "refused the token" in each.body]

    ntfy = serve(auth_default_access="deny-all")
    good, agent = ntfy.grant(), claude()
    with Running(home, **desktop.env):
        for _ in range(2):
            configure(f"[phone]\nurl = '{ntfy.url}'\nafter = 0\ntoken = 'tk_{'0' * 29}'")
            agent.ask_approval()
            assert "Put a valid one in [phone] token" in until(said)[0].body
            configure(f"[phone]\nurl = '{ntfy.url}'\nafter = 0\ntoken = '{good}'")
            until(lambda: not said())
            agent.approve()
            until(lambda: desktop.displayed() == 0)
