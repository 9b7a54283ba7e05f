"""Writes blocks into a Qt document, in a theme. It inserts text alone, and never markup."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextLength,
    QTextOption,
    QTextTableCellFormat,
    QTextTableFormat,
)

from yourturn.island import fonts
from yourturn.island.blocks import Block, Run, Span, Style, Table
from yourturn.island.panel import LINE
from yourturn.island.theme import BODY, CODE, SMALL_MEDIUM, STRONG, TITLE, Font, Ink, Theme

PADDING = 10  # Round the whole text.
BAND_PADDING = 6  # Between the edge of a band of colour and the text on it.
STYLE, CONTINUES = QTextFormat.Property.UserProperty, QTextFormat.Property.UserProperty + 1
_INDENT = 22
_HANG = 15  # A wrapped line of code is set in by this, so that it cannot pass for a new line.


class Look(NamedTuple):
    font: Font
    ink: Ink
    band: Ink | None = None  # Behind its lines.
    is_boxed: bool = False  # The band has round corners, and room on all sides.


LOOKS = {
    Style.PROSE: Look(BODY, Ink.TEXT),
    Style.ASIDE: Look(BODY, Ink.SOFT),
    Style.QUOTE: Look(BODY, Ink.SOFT),
    Style.TITLE: Look(TITLE, Ink.TEXT),
    Style.HEADING: Look(STRONG, Ink.TEXT),
    Style.LABEL: Look(SMALL_MEDIUM, Ink.FAINT),
    Style.NOTE: Look(SMALL_MEDIUM, Ink.APPROVAL_TEXT),
    Style.RULE: Look(BODY, Ink.RULE),
    Style.COMMAND: Look(CODE, Ink.TEXT),
    Style.CODE: Look(CODE, Ink.TEXT, Ink.WELL, is_boxed=True),
    Style.ADDED: Look(CODE, Ink.ADDED, Ink.ADDED_LINE),
    Style.REMOVED: Look(CODE, Ink.REMOVED, Ink.REMOVED_LINE),
    Style.CONTEXT: Look(CODE, Ink.SOFT),
    Style.HUNK: Look(CODE, Ink.FAINT),
    Style.FILE: Look(CODE, Ink.FAINT),
}


class Typesetter:
    def __init__(self, document: QTextDocument, theme: Theme) -> None:
        document.setUndoRedoEnabled(False)
        document.setDocumentMargin(PADDING)
        document.setDefaultFont(fonts.face(BODY))
        self._cursor, self._theme = QTextCursor(document), theme
        self._before: Block | Table | None = None
        self._letters = functools.cache(functools.partial(_letters, theme))

    def add(self, parts: Iterable[Block | Table]) -> None:
        self._cursor.beginEditBlock()  # Qt then lays them out together.
        for part in parts:
            if isinstance(part, Table):
                self._table(part)
            else:
                self._block(part)
            self._before = part
        self._cursor.endEditBlock()

    def _block(self, block: Block) -> None:
        before, look = self._before, LOOKS[block.style]
        shape = _shape(block.style, block.depth, has_marker=bool(block.marker))
        if block.continues:
            shape.setProperty(CONTINUES, True)
            shape.setTextIndent(0)
        follows_box = isinstance(before, Block) and LOOKS[before.style].is_boxed
        room = BAND_PADDING * (look.is_boxed + follows_box) if block.gap or not look.is_boxed else 0
        shape.setTopMargin(block.gap + room)
        if isinstance(before, Block):
            self._cursor.insertBlock(shape, self._letters(look, Span.NONE))
        else:  # A document begins with an empty block, and one follows each table.
            self._cursor.setBlockFormat(shape)
        marker = [Run(f"{block.marker}\t", Span.FAINT)] if block.marker else []
        self._write(self._cursor, [*marker, *block.runs], look)

    def _table(self, table: Table) -> None:
        frame, edge = QTextTableFormat(), QTextTableCellFormat()
        frame.setBorder(0)
        frame.setBorderCollapse(True)
        frame.setCellSpacing(0)
        frame.setTopMargin(12)
        frame.setBottomMargin(10)
        frame.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        edge.setPadding(4)
        edge.setLeftPadding(0)
        edge.setRightPadding(12)
        edge.setBottomBorder(1)
        edge.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        edge.setBottomBorderBrush(QColor(self._theme[Ink.RULE]))
        grid = self._cursor.insertTable(len(table.rows), len(table.rows[0]), frame)
        for down, row in enumerate(table.rows):
            for across, runs in enumerate(row):
                (cell := grid.cellAt(down, across)).setFormat(edge)
                look = LOOKS[Style.PROSE if down else Style.HEADING]
                self._write(cell.firstCursorPosition(), runs, look)
        self._cursor.movePosition(QTextCursor.MoveOperation.End)

    def _write(self, cursor: QTextCursor, runs: Iterable[Run], look: Look) -> None:
        for text, span in runs:  # Qt's line separator breaks a line within its block.
            cursor.insertText(text.replace("\n", "\u2028"), self._letters(look, span))


def _shape(style: Style, depth: int, *, has_marker: bool) -> QTextBlockFormat:
    look, shape = LOOKS[style], QTextBlockFormat()
    hang = _INDENT if has_marker else _HANG * look.font.code
    inset = (BAND_PADDING + 3) * look.is_boxed
    shape.setProperty(STYLE, style.value)
    shape.setLeftMargin((depth - has_marker) * _INDENT + hang + inset)
    shape.setRightMargin(inset)
    shape.setTextIndent(-hang)
    height = max(LINE, look.font.size + 6)
    shape.setLineHeight(height, QTextBlockFormat.LineHeightTypes.FixedHeight.value)
    if has_marker:
        shape.setTabPositions([QTextOption.Tab(_INDENT, QTextOption.TabType.LeftTab)])
    if look.font.code:  # A command that begins with a Hebrew word still runs from the left.
        shape.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
    return shape


def _letters(theme: Theme, look: Look, span: Span) -> QTextCharFormat:
    font = CODE._replace(weight=look.font.weight) if Span.CODE in span else look.font
    letters = QTextCharFormat()
    letters.setFont(fonts.face(font._replace(weight=600) if Span.BOLD in span else font))
    letters.setFontItalic(Span.ITALIC in span)
    letters.setFontStrikeOut(Span.STRUCK in span)
    letters.setForeground(QColor(theme[Ink.FAINT if Span.FAINT in span else look.ink]))
    if Span.CODE in span:
        letters.setBackground(QColor(theme[Ink.WELL]))
    return letters
