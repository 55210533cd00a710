"""`chestrank resample`: a scan on a chosen grid, as NIfTI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.inspect import ScanPath, format_axes
from cli.options import AsJson, Home
from cli.output import print_json, print_text
from core.errors import ChestrankError
from core.imaging.geometry import parse_axes

if TYPE_CHECKING:
    from core.imaging.scan import Scan


def resample(
    path: ScanPath,
    output: Annotated[Path, typer.Argument(help="The .nii or .nii.gz file to write.")],
    spacing: Annotated[str | None, typer.Option(help="Z,Y,X in mm, or one for all.")] = None,
    shape: Annotated[str | None, typer.Option(help="Z,Y,X in pixels, or one for all.")] = None,
    number: Annotated[
        int | None,
        typer.Option("--scan", help="Which of several scans, as `inspect` numbers them."),
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Write a scan as NIfTI: at a chosen spacing or shape, or else on its own grid."""
    from core.imaging.nifti import nifti_bytes
    from core.imaging.resample import resample_to_shape, resample_to_spacing

    if spacing is not None and shape is not None:
        raise ChestrankError("Give --spacing or --shape, not both.")
    if not output.name.endswith((".nii", ".nii.gz")):
        raise ChestrankError(f"{output.name}: the output's name must end in .nii or .nii.gz.")
    if output.resolve() == path.resolve():
        raise ChestrankError(f"{output.name} is the scan itself. Choose another name.")
    scan = _chosen_scan(path, number)
    if spacing is not None:
        scan = resample_to_spacing(scan, parse_axes("--spacing", spacing, float))
    if shape is not None:
        z, y, x = parse_axes("--shape", shape, int)
        scan = resample_to_shape(scan, (z if scan.is_volume or "," in shape else 1, y, x))
    output.write_bytes(nifti_bytes(scan, compress=output.suffix == ".gz"))

    grid = {"shape": scan.pixels_zyx.shape, "spacing_mm": scan.geometry.spacing_mm}
    if as_json:
        print_json({"file": str(output), **grid, "unit": scan.unit, "notes": scan.notes})
    else:
        pixels, millimetres = (
            format_axes(scan.pixels_zyx.shape),
            format_axes(scan.geometry.spacing_mm),
        )
        print_text(
            "\n".join([f"Wrote {output}: {pixels} pixels of {millimetres} mm.", *scan.notes])
        )


def _chosen_scan(path: Path, number: int | None) -> Scan:
    """The others are let go of as they are counted."""
    from core.imaging.found import Skipped, nothing_readable
    from core.imaging.intake import each_scan

    skipped: list[Skipped] = []
    count = 0
    for count, found in enumerate(each_scan([path], skipped), start=1):
        if count == number:
            return found.scan
    if not count:
        raise nothing_readable(skipped)
    if number is None and count == 1:
        return found.scan
    raise ChestrankError(
        f"{path.name}: choose a scan with --scan, from 1 to {count}. "
        "`chestrank inspect` lists them."
    )
