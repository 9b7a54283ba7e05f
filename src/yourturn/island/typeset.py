"""Writes blocks into a Qt document in a theme's colours. It inserts text, and never markup."""

import functools
import re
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
from yourturn.island.blocks import WORD_JOINER, Block, Run, Span, Style, Table
from yourturn.island.panel import LINE
from yourturn.island.theme import BODY, CODE, SMALL_MEDIUM, STRONG, TITLE, ColorRole, Font, Theme

PADDING = 10  # Pixels around the whole text.
BAND_PADDING = 6  # Pixels between the edge of a coloured background and its text.
STYLE, CONTINUES = QTextFormat.Property.UserProperty, QTextFormat.Property.UserProperty + 1
_INDENT = 22
# A wrapped line of code is indented by this much, so that it does not look like a new line.
_HANGING_INDENT = 15
# Qt would break a line after these, where `--force` would read as `--` and `force`.
_OPTION_DASHES = re.compile(r"(?<= )-+(?=\S)")


class BlockFormat(NamedTuple):
    font: Font
    color_role: ColorRole
    band: ColorRole | None = None  # The background colour behind the block's lines.
    is_boxed: bool = False  # True if the background has round corners and padding.


BLOCK_FORMATS = {
    Style.PROSE: BlockFormat(BODY, ColorRole.TEXT),
    Style.SECONDARY: BlockFormat(BODY, ColorRole.SOFT),
    Style.QUOTE: BlockFormat(BODY, ColorRole.SOFT),
    Style.TITLE: BlockFormat(TITLE, ColorRole.TEXT),
    Style.HEADING: BlockFormat(STRONG, ColorRole.TEXT),
    Style.LABEL: BlockFormat(SMALL_MEDIUM, ColorRole.FAINT),
    Style.NOTE: BlockFormat(SMALL_MEDIUM, ColorRole.APPROVAL_TEXT),
    Style.RULE: BlockFormat(BODY, ColorRole.RULE),
    Style.COMMAND: BlockFormat(CODE, ColorRole.TEXT),
    Style.CODE: BlockFormat(CODE, ColorRole.TEXT, ColorRole.INSET, is_boxed=True),
    Style.ADDED: BlockFormat(CODE, ColorRole.ADDED, ColorRole.ADDED_LINE),
    Style.REMOVED: BlockFormat(CODE, ColorRole.REMOVED, ColorRole.REMOVED_LINE),
    Style.CONTEXT: BlockFormat(CODE, ColorRole.SOFT),
    Style.HUNK: BlockFormat(CODE, ColorRole.FAINT),
    Style.FILE: BlockFormat(CODE, ColorRole.FAINT),
}


class Typesetter:
    def __init__(self, document: QTextDocument, theme: Theme) -> None:
        document.setUndoRedoEnabled(False)
        document.setDocumentMargin(PADDING)
        document.setDefaultFont(fonts.face(BODY))
        self._cursor, self._theme = QTextCursor(document), theme
        self._before: Block | Table | None = None
        self._char_formats = functools.cache(functools.partial(_char_format, theme))

    def add(self, parts: Iterable[Block | Table]) -> None:
        self._cursor.beginEditBlock()  # Qt then lays all the parts out together.
        for part in parts:
            if isinstance(part, Table):
                self._table(part)
            else:
                self._block(part)
            self._before = part
        self._cursor.endEditBlock()

    def _block(self, block: Block) -> None:
        before, block_format = self._before, BLOCK_FORMATS[block.style]
        shape = _qt_block_format(block.style, block.depth, has_marker=bool(block.marker))
        if block.continues:
            shape.setProperty(CONTINUES, True)
            shape.setTextIndent(0)
        follows_box = isinstance(before, Block) and BLOCK_FORMATS[before.style].is_boxed
        room = (
            BAND_PADDING * (block_format.is_boxed + follows_box)
            if block.gap or not block_format.is_boxed
            else 0
        )
        shape.setTopMargin(block.gap + room)
        if isinstance(before, Block):
            self._cursor.insertBlock(shape, self._char_formats(block_format, Span.NONE))
        else:  # A document begins with an empty block, and one follows each table.
            self._cursor.setBlockFormat(shape)
        marker = [Run(f"{block.marker}\t", Span.FAINT)] if block.marker else []
        self._write(self._cursor, [*marker, *block.runs], block_format)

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
        edge.setBottomBorderBrush(QColor(self._theme[ColorRole.RULE]))
        grid = self._cursor.insertTable(len(table.rows), len(table.rows[0]), frame)
        for down, row in enumerate(table.rows):
            for across, runs in enumerate(row):
                (cell := grid.cellAt(down, across)).setFormat(edge)
                block_format = BLOCK_FORMATS[Style.PROSE if down else Style.HEADING]
                self._write(cell.firstCursorPosition(), runs, block_format)
        self._cursor.movePosition(QTextCursor.MoveOperation.End)

    def _write(self, cursor: QTextCursor, runs: Iterable[Run], block_format: BlockFormat) -> None:
        for text, span in runs:
            shown = text.replace("\n", "\u2028")  # Qt's line separator stays within its block.
            if block_format.font.code or Span.CODE in span:
                shown = _OPTION_DASHES.sub(rf"\g<0>{WORD_JOINER}", shown)
            cursor.insertText(shown, self._char_formats(block_format, span))


def _qt_block_format(style: Style, depth: int, *, has_marker: bool) -> QTextBlockFormat:
    block_format, shape = BLOCK_FORMATS[style], QTextBlockFormat()
    hang = _INDENT if has_marker else _HANGING_INDENT * block_format.font.code
    inset = (BAND_PADDING + 3) * block_format.is_boxed
    shape.setProperty(STYLE, style.value)
    shape.setLeftMargin((depth - has_marker) * _INDENT + hang + inset)
    shape.setRightMargin(inset)
    shape.setTextIndent(-hang)
    height = max(LINE, block_format.font.size + 6)
    shape.setLineHeight(height, QTextBlockFormat.LineHeightTypes.FixedHeight.value)
    if has_marker:
        shape.setTabPositions([QTextOption.Tab(_INDENT, QTextOption.TabType.LeftTab)])
    if block_format.font.code:  # A command that begins with a Hebrew word still runs from the left.
        shape.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
    return shape


def _char_format(theme: Theme, block_format: BlockFormat, span: Span) -> QTextCharFormat:
    font = (
        CODE._replace(weight=block_format.font.weight) if Span.CODE in span else block_format.font
    )
    char_format = QTextCharFormat()
    char_format.setFont(fonts.face(font._replace(weight=600) if Span.BOLD in span else font))
    char_format.setFontItalic(Span.ITALIC in span)
    char_format.setFontStrikeOut(Span.STRUCK in span)
    char_format.setForeground(
        QColor(theme[ColorRole.FAINT if Span.FAINT in span else block_format.color_role])
    )
    if Span.CODE in span:
        char_format.setBackground(QColor(theme[ColorRole.INSET]))
    return char_format
