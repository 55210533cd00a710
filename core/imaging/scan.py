"""A scan as the rest of the product sees it, whatever file it came from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from core.errors import ChestrankError
from core.imaging.geometry import Geometry
from core.imaging.window import Window

Pixels = NDArray[Any]
PIXEL_TYPES = ("uint8", "int16", "uint16", "float32")


@dataclass(frozen=True, eq=False)
class Scan:
    """Grey modality values in which denser is brighter. It holds no identifier."""

    pixels_zyx: Pixels
    """Contiguous and read-only. A single image has one slice."""
    geometry: Geometry = field(default_factory=Geometry)
    modality: str | None = None
    """A DICOM code such as CR, DX or CT; None where the file does not say."""
    unit: Literal["HU"] | None = None
    windows: tuple[Window, ...] = ()
    """The file's own, valid for the pixels as held."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Technical tags by DICOM keyword. Several values are joined by a space."""
    notes: tuple[str, ...] = ()
    patient_hash: str | None = None

    def __post_init__(self) -> None:
        pixels = self.pixels_zyx
        if pixels.ndim != 3 or pixels.size == 0 or pixels.dtype not in PIXEL_TYPES:
            raise ChestrankError(
                f"A scan needs z-y-x pixels of one of {', '.join(PIXEL_TYPES)}, "
                f"not {pixels.dtype} of shape {pixels.shape}."
            )
        frozen = np.ascontiguousarray(pixels).view()
        frozen.flags.writeable = False
        object.__setattr__(self, "pixels_zyx", frozen)

    @property
    def is_volume(self) -> bool:
        return len(self.pixels_zyx) > 1

    @property
    def is_localiser(self) -> bool:
        return "LOCALIZER" in self.tags.get("ImageType", "")

    def to_dict(self) -> dict[str, Any]:
        """Everything but the pixels, ready for JSON."""
        return {each.name: getattr(self, each.name) for each in fields(self)[1:]} | {
            "geometry": asdict(self.geometry),
            "windows": [asdict(window) for window in self.windows],
            "tags": dict(self.tags),
        }

    @classmethod
    def from_dict(cls, pixels_zyx: Pixels, record: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Memory-mapped pixels stay mapped."""
        rebuilt = {
            "geometry": Geometry(**{key: _tuples(v) for key, v in record["geometry"].items()}),
            "windows": tuple(Window(**window) for window in record["windows"]),
            "notes": tuple(record["notes"]),
        }
        return cls(pixels_zyx, **{**record, **rebuilt})


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
