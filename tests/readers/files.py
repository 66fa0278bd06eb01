"""Files for tests, each written by a library that the readers do not use to read it."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter


def zipped(entries, method=ZIP_DEFLATED):
    file = io.BytesIO()
    with ZipFile(file, "w", method) as archive:
        for name, content in entries.items():
            if content is not None:
                archive.writestr(name, content)
    return file.getvalue()


def unzipped(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def npy(values, dtype=None):
    file = io.BytesIO()
    np.save(file, np.asarray(values, dtype))
    return file.getvalue()


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def stata(version):
    file = io.BytesIO()
    pd.DataFrame({"ill": [1, 0]}).to_stata(file, version=version)
    return file.getvalue()


def workbook(sheets, edit=lambda book: None):
    """`sheets` gives each sheet's rows, and `edit` gets the XlsxWriter workbook."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        edit(book)
    return file.getvalue()


DEPRESJON = {
    "scores.csv": "number,days,gender,age\ncondition_1,2,2,35-39\ncontrol_1,1,1,NA\n",
    "condition/condition_1.csv": "date,activity\n"
    + "".join(f"2003-05-0{day},{n}\n" for day, n in [(7, 0), (7, 4), (8, 1), (8, 3), (9, 0)]),
    "control/control_1.csv": "date,activity\n2003-03-18,0\n2003-03-18,0\n2003-03-18,9\n",
}

VLOGS = {
    "labels.csv": "index,label,gender\n7,depression,f\n007,normal,m\nx_1,normal,f\n",
    "7/7_acoustic.npy": npy([[1, 2], [3, 4]], ">f8"),
    "7/7_visual.npy": npy([[1, 2, 3]], "i2"),
    "007/007_acoustic.npy": npy(np.asfortranarray([[5, 6], [7, 8], [9, 10]]), "f4"),
    "007/007_visual.npy": npy([[4, 5, 6], [7, 8, 9]], "f2"),
    "x_1/x_1_acoustic.npy": npy([[0.5, -1]]),
    "x_1/x_1_visual.npy": npy([[True, False, True]]),
}


def arrow(columns, writer=pa.ipc.new_file, rows=None):
    """Arrow's file or stream format, in batches of this many rows."""
    table, file = pa.table(columns), io.BytesIO()
    with writer(file, table.schema) as batches:
        batches.write_table(table, rows)
    return file.getvalue()
