"""The usual Streamlit viewer, as the peer of ours: sliders over st.image."""

import sys
from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import NDArray


@st.cache_resource
def volume() -> NDArray[Any]:
    return np.asarray(np.load(sys.argv[1]))


@st.fragment
def viewer() -> None:
    index = st.slider("Slice", 0, len(volume()) - 1, len(volume()) // 2)
    level = st.slider("Level", -1000, 1000, -600, 10)
    grey = np.clip((volume()[index] - (level - 750.0)) * (255 / 1500), 0, 255)
    st.image(grey.astype(np.uint8))


viewer()
