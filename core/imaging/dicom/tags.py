"""The allow-list: the only header values that a Scan keeps.

Any text element can hold a name, whatever the standard meant it for. So only numbers and words
from a fixed vocabulary pass.
"""

import re

from pydicom import Dataset

from core.imaging.dicom.elements import numbers, text

_MODALITIES = "CR CT DX ES IO MG MR NM OP OT PT PX RF RG RTDOSE RTIMAGE SEG SM US XA XC"
_VOCABULARY = {
    "BodyPartExamined": """
        ABDOMEN ABDOMENPELVIS ANKLE AORTA ARM BRAIN BREAST CHEST CHESTABDOMEN CHESTABDPELVIS
        CLAVICLE COCCYX COLON CSPINE ELBOW EXTREMITY FACE FEMUR FINGER FOOT FOREARM HAND HEAD
        HEADNECK HEART HIP HUMERUS JAW KIDNEY KNEE LEG LIVER LSPINE LSSPINE LUNG MEDIASTINUM NECK
        NECKCHEST NECKCHESTABDOMEN NECKCHESTABDPELV ORBIT PANCREAS PELVIS PROSTATE RIB SCAPULA
        SHOULDER SKULL SPINE SSPINE STERNUM THIGH THORAX THUMB TOE TSPINE WHOLEBODY WRIST
    """,
    "ViewPosition": "AP PA LL RL RLD LLD RLO LLO LAT LATERAL",
    "PatientPosition": "HFS HFP HFDR HFDL FFS FFP FFDR FFDL",
    "ImageType": "ORIGINAL DERIVED PRIMARY SECONDARY AXIAL LOCALIZER VOLUME REFORMATTED MIP MPR",
    "PhotometricInterpretation": """
        MONOCHROME1 MONOCHROME2 PALETTE COLOR RGB YBR_FULL YBR_FULL_422 YBR_ICT YBR_RCT
    """,
    "Manufacturer": """
        AGFA CANON CARESTREAM FUJI FUJIFILM GE HITACHI HOLOGIC KODAK KONICA MINDRAY NEUSOFT PHILIPS
        SAMSUNG SHIMADZU SIEMENS SWISSRAY TOSHIBA UIH VARIAN
    """,
    "BurnedInAnnotation": "YES NO",
    "LossyImageCompression": "00 01",
}
_NUMBERS = ("KVP", "SliceThickness", "GantryDetectorTilt", "BitsStored")


def technical_tags(dataset: Dataset) -> dict[str, str]:
    tags = {keyword: _known(dataset, keyword, words) for keyword, words in _VOCABULARY.items()}
    tags |= {keyword: f"{n:g}" for keyword in _NUMBERS for n in numbers(dataset, keyword, 1)}
    return {keyword: value for keyword, value in tags.items() if value}


def modality(dataset: Dataset) -> str | None:
    """A code outside the list reads OT, the standard's "other"."""
    code = text(dataset, "Modality").upper()
    return code if code in _MODALITIES.split() else "OT" if code else None


def _known(dataset: Dataset, keyword: str, vocabulary: str) -> str:
    words = re.findall(r"\w+", text(dataset, keyword).upper())
    return " ".join(word for word in words if word in vocabulary.split())
