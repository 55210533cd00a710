"""The sizes of BEMD-3DCNN. Nothing here loads torch."""

from dataclasses import dataclass

BACKBONE = "vgg16.tv_in1k"


@dataclass(frozen=True)
class Preset:
    side: int  # a larger film is shrunk to this before it is decomposed
    merges_frames: bool  # in the first two convolutions, so that later ones see one frame
    epochs: int


PRESETS = {
    "paper": Preset(side=512, merges_frames=False, epochs=20),
    "small": Preset(side=80, merges_frames=True, epochs=5),
}
