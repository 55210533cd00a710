"""A study's pixels, heat maps and exports, for its owner alone."""

from collections.abc import Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.imaging.geometry import parse_axes
from models.card import ModelCard
from server.download import download
from services import study_exports
from services.model_shelf import model_named
from services.overlay import heat_of
from services.readings import read_study
from services.resampling import scan_nifti
from services.roles import Account
from services.studies import load_scan

Export = Callable[[Account, str, ModelCard, str | None], bytes]

# Naming an encoding keeps Streamlit's gzip off, which would take seconds for a volume.
_RAW = {"Content-Encoding": "identity", "Cache-Control": "no-store"}


def _pixels(request: Request) -> Response:
    start, stop = request.path_params["start"], request.path_params["stop"]
    slices = load_scan(request.user, request.path_params["study"]).pixels_zyx[start:stop]
    return Response(slices.tobytes(), headers=_RAW)


def _reading_of(request: Request) -> tuple[Account, str, ModelCard]:
    return request.user, request.path_params["study"], model_named(request.path_params["model"])


def _heat(request: Request) -> Response:
    heat = heat_of(read_study(*_reading_of(request)), request.query_params.get("label"))
    return Response(heat.tobytes(), headers=_RAW)


def _export(export: Export, name: str, request: Request) -> Response:
    return download(export(*_reading_of(request), request.query_params.get("label")), name)


def _scan(request: Request) -> Response:
    spacing, shape = request.query_params.get("spacing"), request.query_params.get("shape")
    content = scan_nifti(
        request.user,
        request.path_params["study"],
        parse_axes("Spacing", spacing, float) if spacing else None,
        parse_axes("Shape", shape, int) if shape else None,
    )
    return download(content, "scan.nii.gz")


def _worklist(request: Request) -> Response:
    return download(study_exports.worklist_csv(request.user), "worklist.csv")


_EXPORTS = {
    "overlay.png": study_exports.study_overlay,
    "heat.nii.gz": study_exports.heat_nifti,
    "report.html": study_exports.study_report,
}
ROUTES = [
    Route("/worklist.csv", _worklist),
    Route("/studies/{study}/slices/{start:int}-{stop:int}", _pixels),
    Route("/studies/{study}/scan.nii.gz", _scan),
    Route("/studies/{study}/{model}/heat", _heat),
    *(
        Route(f"/studies/{{study}}/{{model}}/{name}", partial(_export, export, name))
        for name, export in _EXPORTS.items()
    ),
]
