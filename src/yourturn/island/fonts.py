"""The system's fonts, and measuring text in them."""

import functools

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetricsF, QGuiApplication, QTextLayout, QTextOption

from yourturn.island.theme import Font

_UNCHOSEN = "Sans Serif"  # Qt reports this family if the desktop has chosen no font.
_PLAIN_FAMILIES = ["Inter", "Adwaita Sans", "Cantarell", "Noto Sans", _UNCHOSEN]
_CODE_FAMILIES = {
    "cocoa": ["Menlo"],
    "windows": ["Cascadia Mono", "Consolas"],
}


@functools.cache
def face(font: Font) -> QFont:
    result = QGuiApplication.font()
    if font.code:
        platform = QGuiApplication.platformName()
        result.setFamilies(_CODE_FAMILIES.get(platform, ["JetBrains Mono", "monospace"]))
        result.setStyleHint(QFont.StyleHint.Monospace)
        result.setStyleStrategy(QFont.StyleStrategy.PreferNoShaping)  # No ligatures in a command.
    elif result.family() == _UNCHOSEN:
        result.setFamilies(_PLAIN_FAMILIES)
    result.setPixelSize(font.size)
    result.setWeight(QFont.Weight(font.weight))
    # Unhinted widths are the same at every density, so what was measured is what is drawn.
    result.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return result


@functools.cache
def metrics(font: Font) -> QFontMetricsF:
    return QFontMetricsF(face(font))


@functools.lru_cache(maxsize=1024)  # An open list is laid out again and again, mostly unchanged.
def _width(text: str, font: Font) -> float:
    return metrics(font).horizontalAdvance(text)


class FontMeasurer:
    def width(self, text: str, font: Font) -> float:
        return _width(text, font)

    def elide(self, text: str, font: Font, width: float) -> str:
        return metrics(font).elidedText(text, Qt.TextElideMode.ElideRight, width)

    def wrap(self, text: str, font: Font, width: float, most: int) -> list[str]:
        lines: list[str] = []
        while text and len(lines) < most - 1:
            line = _first_line(text, font, width)
            lines.append(line.rstrip())
            text = text[len(line) :]
        return [*lines, self.elide(text, font, width)] if text else lines


@functools.lru_cache(maxsize=64)
def _first_line(text: str, font: Font, width: float) -> str:
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout = QTextLayout(text, face(font))
    layout.setTextOption(option)
    layout.beginLayout()
    line = layout.createLine()
    line.setLineWidth(width)
    units = line.textLength()  # This counts UTF-16 code units, not characters.
    layout.endLayout()
    fitting = text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore")
    # Qt also breaks after a hyphen, where `--force` would read as `--` and `force`.
    if font.code and fitting != text and fitting.endswith("-") and " " in fitting:
        return fitting[: fitting.rindex(" ") + 1]
    return fitting
