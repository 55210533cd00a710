"""The ways to draw a heat map. Nothing here loads torch."""

from enum import StrEnum


class Method(StrEnum):
    GRAD_CAM = "grad-cam"
    GRAD_CAM_PLUS_PLUS = "grad-cam++"
    LIME = "lime"
    SHAP = "shap"
    OCCLUSION = "occlusion"


TITLES = {
    Method.GRAD_CAM: "Grad-CAM",
    Method.GRAD_CAM_PLUS_PLUS: "Grad-CAM++",
    Method.LIME: "LIME",
    Method.SHAP: "SHAP",
    Method.OCCLUSION: "Occlusion",
}
