"""Colour palettes: one for models, and a distinct one for classes and clusters."""

import colorsys
from collections.abc import Iterable, Sequence

INK, ACCENT, GREY, PALE = "#1d2733", "#46658a", "#98a2ad", "#c9d1d9"
_FIXED_MODEL_COLOURS = {
    "blend": INK,
    "baseline": GREY,
    "(baseline)": GREY,
    "last_value": "#6b7580",
    "lightgbm": "#0072b2",
    "linear": "#e69f00",
    "forest": "#009e73",
    "tree": "#cc79a7",
    "xgboost": "#d55e00",
}
_MODEL_PALETTE = ["#56b4e9", "#7a5195", "#8c6d31", "#a6b727", "#b2182b", "#17becf"]
_CLASS_PALETTE = [
    *("#9db4cf", "#27466e", "#c9a66b", "#6fa58f", "#85586f"),
    *("#d8a7b1", "#4f6f52", "#7d5a50", "#5d7fa3", "#666666"),
]


def assign_model_colours(names: Iterable[str]) -> dict[str, str]:
    other_names = [name for name in names if name not in _FIXED_MODEL_COLOURS]
    return _FIXED_MODEL_COLOURS | _assign_colours(other_names, _MODEL_PALETTE)


def assign_class_colours(labels: Iterable[str]) -> dict[str, str]:
    return _assign_colours(labels, _CLASS_PALETTE)


def _assign_colours(names: Iterable[str], palette: Sequence[str]) -> dict[str, str]:
    return {
        name: palette[index] if index < len(palette) else _generate_colour(index)
        for index, name in enumerate(names)
    }


def _generate_colour(index: int) -> str:
    """Return a colour beyond the palette. Golden-ratio steps keep the hues distinct."""
    rgb = colorsys.hls_to_rgb(index * 0.618 % 1, 0.35 + index % 3 * 0.1, 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in rgb)
