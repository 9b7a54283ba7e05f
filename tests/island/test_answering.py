"""Which clicks and keys give an answer, in the real window, off screen and on a made-up clock."""

import random
from types import SimpleNamespace

import pytest

from tests.island import requests
from tests.island.scenes import asking
from tests.island.test_decisions import POINT, panel, texts
from tests.island.test_offscreen import application, presenter, sent  # noqa: F401
from tests.support.waiting import until
from yourturn import offers
from yourturn.island.blocks import WORD_JOINER
from yourturn.island.keys import Key
from yourturn.island.panel import ARMING_DELAY, Text, TextAction
from yourturn.island.protocol import AnswerClicked, Scene
from yourturn.island.view import BringToFront, OpenPage
from yourturn.offers import Allow, Choose, Deny, Field
from yourturn.structs import replace

SHORT = asking(requests.SHORT)


class Driver:
    def __init__(self, request, monkeypatch):
        from PySide6.QtCore import Qt
        from PySide6.QtTest import QTest

        from yourturn.island import window

        self.island, self._sent = map(request.getfixturevalue, ("presenter", "sent"))
        self._application = request.getfixturevalue("application")
        self._mouse, self._left, self.now = QTest, Qt.MouseButton.LeftButton, 0
        monkeypatch.setattr(window, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(self.island._system, "animates", lambda: False)
        monkeypatch.setattr(self.island.keyboard, "follow", lambda *_: None)

    @property
    def answers(self):
        return [(e.offer, e.verdict) for e in self._sent if isinstance(e, AnswerClicked)]

    @property
    def buttons(self):
        return {button.name: button for button in self.island.window._buttons}

    @property
    def words(self):
        return [item.text for item in self.island.window.panel.items if isinstance(item, Text)]

    def show(self, scene):
        self.island.receive(scene)
        self.paint()

    def paint(self):
        for _ in range(4):  # A page's text is painted, and then the button that this enables.
            self._application.processEvents()

    def wait(self):
        self.paint()
        self.now += ARMING_DELAY + 0.01

    def read(self, request):
        """Opens its page from the keyboard."""
        self.show(asking(request, show_requests=1))
        self.press("Space")
        self.wait()

    def place(self, name):
        from PySide6.QtCore import QPoint

        (rect,) = (each.rect for label, each in self.buttons.items() if label.startswith(name))
        return QPoint(*map(round, rect.centre))

    def click(self, name, how="mouseClick"):
        at = self.place(name) if isinstance(name, str) else name
        getattr(self._mouse, how)(self.island.window, self._left, pos=at)

    def press(self, *names):
        for name in names:
            text = " " if name == "Space" else name if len(name) == 1 else ""
            self.island.keyboard.pressed.emit(Key(name[0].upper() + name[1:], text))
            self.paint()


@pytest.fixture
def driver(request, monkeypatch):
    return Driver(request, monkeypatch)


def sent_off(scene):
    return replace(scene, offers={k: replace(v, is_sent=True) for k, v in scene.offers.items()})


@pytest.mark.parametrize(
    ("asked", "name", "verdict"),
    [
        (requests.SHORT, "Allow once", Allow()),
        (requests.SHORT, "Deny", Deny()),
        (requests.QUESTION, "Refuse it", Choose(((1,),))),
    ],
)
def test_a_short_request_is_answered_on_its_card_which_then_says_sent(driver, asked, name, verdict):
    driver.show(asking(asked))
    assert "A guess" not in driver.words
    driver.wait()
    driver.click(name)
    assert driver.answers == [("offer", verdict)]
    before = driver.buttons["Dismiss"].rect
    driver.show(sent_off(asking(asked)))
    assert ("Sent" in driver.words, driver.buttons["Dismiss"].rect) == (True, before)
    assert not any(button.answers for button in driver.buttons.values())


def test_a_card_says_when_the_agent_has_not_taken_its_answer(driver):
    late = {k: replace(v, is_sent=True, is_overdue=True) for k, v in SHORT.offers.items()}
    driver.show(replace(SHORT, offers=late))
    assert "Sent, but it still waits. Answer in its terminal." in driver.words


def test_a_card_that_offers_allow_shows_every_character_of_every_field(driver):
    chance, offered = random.Random(1), 0
    for _ in range(60):
        pieces = ["rm -rf ", "x" * 30, "\n", " " * 40, "\t", "é", "שלום", "…"]
        command, name, more = (
            "".join(chance.choices(pieces, k=chance.randint(0, n))) for n in (14, 2, 5)
        )
        request = requests.command(command, Field(name, more))
        driver.show(asking(request, offer=command))
        if "Allow once" in driver.buttons:
            offered += 1
            shown = [i for i in driver.island.window.panel.items if isinstance(i, Text)]
            assert all(text.rect.right < driver.island.window.panel.width for text in shown)
            said = "".join("".join(text.text for text in shown).split())
            assert all("".join(field.text.split()) in said for field in request.fields)
    assert 5 < offered < 55


@pytest.mark.parametrize("name", ["LONG", "CUT", "PATCH", "QUESTIONS"])
def test_any_other_is_answered_only_on_its_page(name):
    shown = panel(asking(getattr(requests, name)))
    assert "Show all to answer" in texts(shown)
    assert not any(button.answers for button in shown.buttons)


def test_no_button_answers_beside_a_dialog_that_the_person_has_gone_to():
    there = Scene(returned_to="another")
    shown = panel(there, replace(SHORT, returned_to="another"))
    assert not any(button.answers for button in shown.buttons)
    assert "deploy" not in repr(shown)


def test_under_the_pointer_buttons_neither_appear_nor_outlive_their_request():
    without = replace(SHORT, offers={})
    for steps in ((), (OpenPage("lease-api"),)):
        assert panel(without, *steps, POINT, SHORT) == panel(without, *steps)
        before, after = panel(SHORT, *steps), panel(SHORT, *steps, POINT, without)
        assert (after.height, [b for b in after.buttons if b.answers]) == (before.height, [])


def test_a_new_request_inherits_no_click_though_it_looks_the_same(driver):
    driver.show(SHORT)
    driver.wait()
    allow = driver.place("Allow")
    driver.click(allow, "mousePress")
    driver.show(asking(requests.SHORT, offer="second"))
    driver.wait()
    driver.click(allow, "mouseRelease")
    driver.show(asking(requests.SHORT, offer="third"))
    driver.click(allow)
    # That arms the buttons which give no answer.
    driver.island.handle_command(BringToFront("lease-api"))
    driver.click(allow)
    driver.island.window.press_for_reader(AnswerClicked("third", Allow()))
    assert driver.answers == []
    driver.wait()
    driver.click(allow)
    assert driver.answers == [("third", Allow())]


def test_time_for_which_a_request_was_not_painted_does_not_count(driver):
    driver.island.receive(SHORT)
    driver.now += 60
    driver.click("Allow")
    driver.paint()
    driver.click("Allow")
    assert driver.answers == []


def test_allow_needs_every_line_to_have_been_shown_and_not_just_the_last(driver):
    driver.read(requests.LONG)
    until(lambda: driver.paint() or not driver.island.text._filling.isActive())
    driver.press("End")
    driver.wait()
    driver.press("y")
    assert (driver.answers, "Allow once" in driver.buttons) == ([], False)
    for _ in range(20):
        if "Allow once" not in driver.buttons:
            driver.click("Show the rest")
            driver.paint()
    driver.press("y")
    assert driver.answers == []
    driver.wait()
    driver.press("y")
    assert driver.answers == [("offer", Allow())]

    driver.show(asking(requests.LONG, offer="second", show_requests=1))
    assert "Allow once" not in driver.buttons


def test_a_request_that_was_cut_can_only_be_denied(driver):
    driver.read(replace(requests.SHORT, cut=True))
    driver.press("y", "n")
    assert driver.answers == [("offer", Deny())]
    assert any("cannot be allowed" in words for words in driver.words)


def test_a_page_has_every_field_and_no_markup_acts(driver):
    request = offers.approval(*requests.PATCH.fields, Field("body", "# *A* <b>b</b>\n\n\nc"))
    driver.read(request)
    shown = driver.island.text.toPlainText().replace(WORD_JOINER, "")
    assert all(field.text in shown for field in request.fields)


@pytest.mark.parametrize("keys", [("y",), ("n",), ("Space", "y"), ("Space", "n")])
def test_keys_give_no_answer_from_the_list_or_as_a_page_opens(driver, keys):
    driver.show(replace(SHORT, show_requests=1))
    driver.wait()
    driver.press(*keys)
    assert driver.answers == []


def test_someone_who_was_typing_elsewhere_gives_no_answer(driver):
    driver.show(replace(SHORT, show_requests=1))
    driver.press("Space", *"actu")
    driver.wait()
    driver.press(*"ally")
    assert driver.answers == []
    driver.island._unbound_key_timer.stop()
    driver.island.keyboard.pressed.emit(Key("Y", "y", is_repeat=True))
    assert driver.answers == []


def test_a_selection_takes_the_keyboard_but_gives_no_answer(driver):
    driver.show(SHORT)
    driver.island.handle_command(OpenPage("lease-api"))
    driver.wait()
    driver.island.text.selected.emit()
    driver.press("y")
    assert driver.answers == []


def test_a_reason_is_typed_and_its_letters_do_nothing_else(driver):
    driver.read(requests.SHORT)
    driver.press("r", *"nyds", "Space", "1", "x", "Backspace", "Return")
    assert driver.answers == [("offer", Deny("nyds 1"))]
    assert not driver.island._view.is_typing_reason


def test_the_rest_of_a_reason_goes_nowhere_once_the_terminal_has_answered(driver):
    driver.show(SHORT)
    driver.island.handle_command(OpenPage("lease-api"))
    driver.wait()
    driver.click("Reason")
    driver.show(Scene())
    driver.press(*"yes")
    assert driver.island._view.has_keyboard
    driver.press("Return")
    assert (driver.answers, driver.island._view.has_keyboard) == ([], False)


def test_a_click_elsewhere_gives_the_keyboard_back_and_keeps_the_reason(driver):
    driver.show(SHORT)
    driver.island.handle_command(OpenPage("lease-api"))
    driver.wait()
    driver.click("Reason")
    driver.press(*"no")
    driver.island._pointer.pressed_elsewhere.emit()
    assert not driver.island._view.has_keyboard
    driver.click("Deny")
    assert driver.answers == [("offer", Deny("no"))]


def test_questions_are_answered_in_turn_and_sent_together(driver):
    driver.read(requests.QUESTIONS)
    driver.press("1", "1")  # The second is too soon for the next question.
    driver.wait()
    driver.press("y", "Backspace")
    driver.wait()
    driver.press("2")
    driver.wait()
    driver.press("3", "2", "9", "1", "2")
    assert driver.answers == []
    driver.press("y")
    assert driver.answers == [("offer", Choose(((1,), (0, 2))))]


def test_an_answered_page_gives_way_to_the_list_without_a_word(driver):
    driver.read(requests.SHORT)
    driver.press("y")
    driver.show(sent_off(replace(SHORT, show_requests=1)))
    assert "Sent" in driver.words
    driver.show(Scene(show_requests=1))
    assert (driver.island._view.page, driver.island._view.note) == (None, "")


def test_copy_takes_the_command_alone(driver):
    from PySide6.QtGui import QGuiApplication

    driver.read(requests.SHORT)
    driver.island.handle_command(TextAction.COPY)
    assert QGuiApplication.clipboard().text() == "./deploy.sh staging"
