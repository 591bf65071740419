"""Each sheet of a workbook as CSV, with values as a person sees them."""

import csv
import io
import re
import zipfile
from datetime import datetime, timedelta

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from core.documents.values import CHARACTERS, DocumentError, Extract

_ERROR = re.compile(rb'(<c [^<>]*)\bt="e"')
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>([^<]+)</f>(?:<v ?/>|<v></v>)?</c>')


def read(content: bytes) -> Extract:
    try:
        workbook = CalamineWorkbook.from_filelike(_without_false_blanks(content))
    except PasswordError as error:
        raise DocumentError("encrypted") from error
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    texts: list[str] = []
    room, cut = CHARACTERS, False
    for position, listed in enumerate(sheets):
        # A long sheet leaves some room for each one after it.
        kept_back = min(room // 2, (len(sheets) - position - 1) * CHARACTERS // 10)
        sheet = workbook.get_sheet_by_name(listed.name)
        rows, left_out = _rows(sheet, room - kept_back)
        hidden = "" if listed.visible == SheetVisibleEnum.Visible else ", hidden"
        texts.append(f"[Sheet {listed.name}{hidden}]\n{rows}")
        if left_out:
            texts[-1] += f"[… {left_out:,} more rows left out …]\n"
        room, cut = room - len(texts[-1]), cut or left_out > 0
    return Extract("\n".join(texts)[: 2 * CHARACTERS], cut=cut)


def _without_false_blanks(content: bytes) -> io.BytesIO:
    """The library gives an error, and a formula that a script saved with no result, as an empty cell."""
    if not content.startswith(b"PK"):
        return io.BytesIO(content)
    with zipfile.ZipFile(io.BytesIO(content)) as saved, zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(saved.namelist()):
            part = saved.read(name)
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                part = _ERROR.sub(rb'\1t="str"', part)
                part = _NO_RESULT.sub(rb'<c r="\1" t="str"><v>=\2</v></c>', part)
            copy.writestr(name, part)
    mended.seek(0)
    return mended


def _rows(sheet: CalamineSheet, room: int) -> tuple[str, int]:
    """The rows that fit, and how many do not. Empty rows and columns stay, so that "cell C7" can be found."""
    if sheet.start is None or sheet.end is None:
        return "", 0
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(sheet.iter_rows()):
        cells = [""] * (sheet.end[1] + 1 - len(row)) + [_shown(cell) for cell in row]
        fits = text.tell()
        writer.writerow(cells if any(cells) else [])
        if text.tell() > room:
            return text.getvalue()[:fits], sheet.end[0] + 1 - number
    return text.getvalue(), 0


def _shown(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float() if cell.is_integer() and abs(cell) < 2**63:
            return str(int(cell))
        case float():
            return f"{cell:.15g}"  # Excel's own precision, which hides the 4 in 0.30000000000000004.
        case datetime():
            return cell.isoformat(" ", "milliseconds").removesuffix(".000")
        case timedelta():
            minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
            return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
