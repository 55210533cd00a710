"""Synthetic patients, whose identifiers are odd enough to be searched for in bytes."""

import io

import numpy as np
from pydicom import dcmread, uid

from services.roles import Account, Role
from tests.imaging import phantoms

ADMIN, RADIOLOGIST = Account(1, "Ada", Role.ADMIN), Account(2, "Ray", Role.RADIOLOGIST)
ROOT_UID = "1.2.826.0.1.3680043.8.498.77711"
CT_UID, FILM_UID = f"{ROOT_UID}.1", f"{ROOT_UID}.2"
PATIENT = {
    "SpecificCharacterSet": "ISO_IR 192",
    "PatientName": "Quillfeather^Zoë",
    "PatientID": "MRN-5550917",
    "PatientBirthDate": "19570309",
    "PatientSex": "F",
}
USER, PASSWORD = "wren-the-gateway", "s3cret-heron"
IDENTIFIERS = ["quillf", "5550917", "19570309", "ACC-8841", ROOT_UID, "Thorax plain", "20240517"]


def as_bytes(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def film(study=FILM_UID, **elements):
    stored = (phantoms.chest_hu((1, 64, 64))[0] + 1024).astype(np.uint16)
    ids = {"StudyInstanceUID": study, "SeriesInstanceUID": f"{study}.1", "SeriesNumber": 1}
    return phantoms.dicom(stored, **PATIENT | ids | {"StudyDate": "20230102"} | elements)


def ct_study(folder):
    """Eight run-length encoded slices, a second series of four, and a report."""
    study = PATIENT | {
        "StudyInstanceUID": CT_UID,
        "StudyDate": "20240517",
        "StudyTime": "143005",
        "AccessionNumber": "ACC-88412",
        "StudyDescription": "Thorax plain",
    }
    for number, name, slices in (2, "Lung 2.5 mm", 8), (3, "Soft tissue", 4):
        phantoms.write_ct_series(
            folder / str(number),
            phantoms.chest_hu((slices, 40, 48)),
            SeriesInstanceUID=f"{CT_UID}.{number}",
            SeriesNumber=number,
            SeriesDescription=name,
            **study,
        )
    datasets = [dcmread(path) for path in sorted(folder.glob("*/*"))]
    for dataset in datasets[:8]:
        dataset.compress(uid.RLELossless)
    report = film(CT_UID, SOPClassUID=uid.BasicTextSRStorage, Modality="SR", **study)
    report.SeriesNumber, report.SeriesDescription = 99, "Dose report"
    del report.PixelData, report.Rows, report.Columns
    return [*datasets, report]


def ward():
    """Twelve films of one family. One name would load a picture, were it read as Markdown."""
    names = [f"Marlow^Child{number}" for number in range(11)] + ["Marlow^![x](/planted)<b>y</b>"]
    return [
        film(
            f"{ROOT_UID}.3.{day}",
            PatientName=name,
            PatientID=f"W/{day}",
            StudyDate=f"202401{day:02}",
            StudyDescription="Chest PA",
            Modality=("CR", "DX")[day % 2],
        )
        for day, name in enumerate(names, 1)
    ]


def leaks(*places, words=IDENTIFIERS):
    """Each word that is in the name or the bytes of a file at or under these paths."""
    files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()]
    assert files
    contents = {file: (file.name.encode() + file.read_bytes()).lower() for file in files}
    return [
        (f.name, w) for f, data in contents.items() for w in words if w.lower().encode() in data
    ]
