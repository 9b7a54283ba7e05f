"""Shows a page's text in a Qt widget that scrolls and selects. Long text is added in slices."""

import re
import time
from collections.abc import Iterator
from math import inf

from PySide6.QtCore import (
    QEvent,
    QMimeData,
    QObject,
    QPoint,
    QPointF,
    QRect,
    QRectF,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QRegion,
    QTextBlock,
    QTextCursor,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractSlider, QFrame, QTextEdit

from yourturn.island import document, fonts, page
from yourturn.island.blocks import MAX_BLOCK_LENGTH, WORD_JOINER, Block, Style, Table
from yourturn.island.panel import LINE, TextAction
from yourturn.island.theme import CODE, ColorRole, Theme
from yourturn.island.typeset import (
    BAND_PADDING,
    BLOCK_FORMATS,
    CONTINUES,
    PADDING,
    STYLE,
    Typesetter,
)

_SLICE_SECONDS = 0.012  # After filling for this long, the event loop gets a turn.
_BATCH = 25  # The most blocks that are added at once.
_BAR_WIDTH = 10
_BLOCK_END = re.compile("[\u2029\ufdd0\ufdd1]")  # The last two end a table's cells.
_MOVES = {
    TextAction.LINE_UP: QAbstractSlider.SliderAction.SliderSingleStepSub,
    TextAction.LINE_DOWN: QAbstractSlider.SliderAction.SliderSingleStepAdd,
    TextAction.PAGE_UP: QAbstractSlider.SliderAction.SliderPageStepSub,
    TextAction.PAGE_DOWN: QAbstractSlider.SliderAction.SliderPageStepAdd,
    TextAction.TO_START: QAbstractSlider.SliderAction.SliderToMinimum,
    TextAction.TO_END: QAbstractSlider.SliderAction.SliderToMaximum,
}


class PageText(QTextEdit):
    """Read-only text that fetches nothing: it is not a `QTextBrowser`, and has no link or image."""

    touched = Signal(QPointF)  # The pointer was used, at this screen position.
    selected = Signal()  # Text was selected with the mouse.
    menu_asked = Signal()
    all_shown = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        # The text has one width with or without the bar, so it is never laid out twice.
        self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        self.setLineWrapColumnOrWidth(page.TEXT_WIDTH - _BAR_WIDTH)
        self.setTabStopDistance(fonts.metrics(CODE).horizontalAdvance(" " * 4))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAccessibleName("The whole text")
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.verticalScrollBar().setSingleStep(2 * LINE)
        self.verticalScrollBar().setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        for part in (self.viewport(), self.verticalScrollBar()):
            part.setMouseTracking(True)
            part.installEventFilter(self)
        self._content: document.Content | None = None
        # The pixel rows that have been painted, as a region one pixel wide.
        self._shown = QRegion()
        self._theme: Theme = {}
        self._rest: Iterator[Block | Table] = iter(())
        self._filling = QTimer(self, interval=0)
        self._filling.timeout.connect(self._fill)

    @property
    def wanted_height(self) -> float:
        return inf if self._filling.isActive() else self._height()

    @property
    def is_all_shown(self) -> bool:
        """True once every line has been painted. A jump to the end is not enough."""
        return not self._filling.isActive() and self._unshown().isEmpty()

    def follow(self, content: document.Content | None, theme: Theme) -> None:
        """Shows `content` in `theme`. None clears the previous text."""
        is_same = content == self._content
        if is_same and (theme is self._theme or not content):
            return
        scrolled = self.verticalScrollBar().value() if is_same else 0
        if theme is not self._theme:
            self._apply_theme(theme)
        self._content, self._theme = content, theme
        self._shown = self._shown if is_same else QRegion()
        self.clear()
        self._typesetter = Typesetter(self.document(), theme)
        self._rest = document.blocks(content) if content else iter(())
        self._filling.start()
        while self._filling.isActive() and self._height() <= scrolled + page.MAX_TEXT:
            self._add_batch()
        # Qt scrolls to the cursor when the widget is shown.
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.verticalScrollBar().setValue(scrolled)

    def act(self, action: TextAction) -> bool:
        """Performs the action. Returns whether it copied the selection or the need's text."""
        if action in _MOVES:
            self.verticalScrollBar().triggerAction(_MOVES[action])
        elif action is TextAction.SELECT_ALL:
            self.selectAll()
        elif action is TextAction.TO_UNSHOWN:
            self.verticalScrollBar().setValue(self._unshown().boundingRect().top() - LINE)
        elif self._content:
            # `copy()` is avoided, since it would leave a Python object on the clipboard that
            # outlives the interpreter.
            QGuiApplication.clipboard().setText(self._selection() or document.copied(self._content))
            return True
        return False

    def _fill(self) -> None:
        until = time.monotonic() + _SLICE_SECONDS
        while self._filling.isActive() and time.monotonic() < until:
            self._add_batch()

    def _add_batch(self) -> None:
        batch, size = [], 0
        for part in self._rest:
            batch.append(part)
            size += (
                sum(len(r.text) for r in part.runs) if isinstance(part, Block) else MAX_BLOCK_LENGTH
            )
            if size >= MAX_BLOCK_LENGTH or len(batch) == _BATCH:
                break
        else:
            self._filling.stop()
        self._typesetter.add(batch)

    def _height(self) -> float:
        return self.document().size().height()

    def _unshown(self) -> QRegion:
        text = QRegion(0, PADDING, 1, max(int(self._height()) - 2 * PADDING, 1))
        return text.subtracted(self._shown)

    def _apply_theme(self, theme: Theme) -> None:
        self.setStyleSheet(f"""
            QTextEdit {{
                background: transparent; border: none;
                selection-background-color: {theme[ColorRole.SELECTION]};
                selection-color: {theme[ColorRole.TEXT]};
            }}
            QScrollBar {{
                background: transparent; width: {_BAR_WIDTH}px; margin: 6px 3px 6px 1px;
            }}
            QScrollBar::handle {{
                background: {theme[ColorRole.SCROLL_BAR]}; border-radius: 3px; min-height: 28px;
            }}
            QScrollBar::handle:hover {{ background: {theme[ColorRole.FAINT]}; }}
            QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
            QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
        """)

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        """Paints the blocks' backgrounds, since Qt's own have no padding or round corners."""
        top = self.verticalScrollBar().value()
        block = self.cursorForPosition(QPoint(0, -2 * LINE)).block()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            while block.isValid() and (rect := self._rect(block)).top() < top + self.height():
                block = self._paint_band(painter, block, rect.translated(0, -top)).next()
        super().paintEvent(event)
        before, painted = self.is_all_shown, event.rect()
        # While the page is opening, less than the full width is painted, which does not count.
        if painted.width() == self.viewport().width():
            self._shown += QRect(0, top + painted.top(), 1, painted.height())
        if self.is_all_shown and not before:
            self.all_shown.emit()

    def _paint_band(self, painter: QPainter, block: QTextBlock, rect: QRectF) -> QTextBlock:
        """Paints a block's background, and returns the last block that it covers."""
        style = _style(block)
        block_format, right = BLOCK_FORMATS[style], self.lineWrapColumnOrWidth() - PADDING
        if style is Style.RULE:
            line = QRectF(PADDING, round(rect.center().y()) + 4, right - PADDING, 1)
            painter.fillRect(line, QColor(self._theme[block_format.color_role]))
        elif style is Style.QUOTE:
            bar = QRectF(PADDING + 4, rect.y(), 2, rect.height())
            painter.fillRect(bar, QColor(self._theme[ColorRole.SCROLL_BAR]))
        elif block_format.band and not block_format.is_boxed:
            whole_width = QRectF(0, rect.y(), self.viewport().width(), rect.height())
            painter.fillRect(whole_width, QColor(self._theme[block_format.band]))
        elif block_format.band:
            shape, top = block.blockFormat(), self._rect(block).top()
            while (
                _style(after := block.next()) is style
                and not after.blockFormat().topMargin()
                and self._rect(block).bottom() - top < self.height() + 4 * LINE
            ):
                block = after
            left = PADDING + shape.leftMargin() + shape.textIndent() - shape.rightMargin()
            box = QRectF(left, rect.y(), right - left, self._rect(block).bottom() - top)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(self._theme[block_format.band]))
            painter.drawRoundedRect(box.adjusted(0, -BAND_PADDING, 0, BAND_PADDING), 8, 8)
        return block

    def _rect(self, block: QTextBlock) -> QRectF:
        """Returns the rectangle of a block's lines, one pixel down, as Qt sets letters low."""
        top = self.document().documentLayout().blockBoundingRect(block).top()
        return QRectF(0, round(top) + 1, 0, block.layout().lineCount() * LINE)

    def createMimeDataFromSelection(self) -> QMimeData:  # noqa: N802
        """Supplies the text for a drag and for X11's primary selection."""
        (data := QMimeData()).setText(self._selection())
        return data

    def _selection(self) -> str:
        """Returns the selected text, with the pieces of each very long line joined again."""
        cursor = self.textCursor()
        block = self.document().findBlock(cursor.selectionStart())
        first, *others = _BLOCK_END.split(cursor.selectedText())
        pieces = [first]
        for piece in others:
            block = block.next()
            pieces += ["" if block.blockFormat().boolProperty(CONTINUES) else "\n", piece]
        return "".join(pieces).replace("\u2028", "\n").replace(WORD_JOINER, "")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:  # noqa: N802
        if isinstance(event, QMouseEvent | QWheelEvent):
            self.touched.emit(event.globalPosition())
        return super().eventFilter(watched, event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        super().mouseReleaseEvent(event)
        if event.button() is Qt.MouseButton.RightButton:
            self.menu_asked.emit()
        elif self.textCursor().hasSelection():
            self.selected.emit()


def _style(block: QTextBlock) -> Style:
    return Style(block.blockFormat().intProperty(STYLE) or Style.PROSE.value)
