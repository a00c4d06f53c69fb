"""Recipes: an architecture and its training configuration. docs/recipes.md has the TOML format.

Field names are the keys of the stored format. The annotations and the field metadata are the
constraints that `loader` validates with pydantic.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

FORMAT_VERSION = 1
MAX_VALUE = 1_000_000

LayerType = Literal["conv", "pool", "dense", "dropout", "standardise", "fold", "keep", "merge"]
ModelKind = Literal["glyph", "strip", "ink"]
WindowSize = int | list[int]  # one size for both axes, or [height, width]


def _declare_number(default: float, **limits: float) -> Any:
    """Return a field from 0 to MAX_VALUE, or within pydantic's `gt`, `ge`, `lt` and `le` limits."""
    return field(default=default, metadata={"ge": 0, "le": MAX_VALUE} | limits)


@dataclass(frozen=True)
class AugmentationConfig:
    """The maximum magnitude of each random transform of a glyph."""

    rotation: float = _declare_number(0.0)  # degrees
    zoom: float = _declare_number(0.0, le=0.9)  # fraction of the size
    shift: float = _declare_number(0.0)  # fraction of the side
    shear: float = _declare_number(0.0)
    elastic: float = _declare_number(0.0)  # standard deviation in pixels
    pen: float = _declare_number(0.0)  # variation of stroke width and intensity

    def scale(self, factor: float) -> "AugmentationConfig":
        return AugmentationConfig(**{key: value * factor for key, value in asdict(self).items()})


@dataclass(frozen=True)
class LayerConfig:
    type: LayerType
    size: int = _declare_number(0, le=8192)  # filters or units
    kernel: WindowSize = 3
    stride: WindowSize = 1
    dilation: WindowSize = 1
    padding: Literal["same", "valid"] = "same"
    activation: Literal["relu", "prelu", "none"] = "relu"
    norm: Literal["none", "before", "after"] = "none"  # batch normalization, around the activation
    bias: bool = False  # keep the bias that norm = "before" makes redundant
    residual: bool = False
    l2: float = _declare_number(0.0)
    rate: float = _declare_number(0.0, lt=1)  # dropout probability

    def to_table(self) -> dict[str, Any]:
        """Return `type` and the fields that differ from their defaults."""
        defaults = asdict(LayerConfig(self.type)) | {"type": None}
        return {key: value for key, value in asdict(self).items() if value != defaults[key]}


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str = ""
    kind: ModelKind = "glyph"
    layers: tuple[LayerConfig, ...] = ()
    not_a_digit: bool = False
    epochs: int = _declare_number(10, ge=1, le=10_000)
    batch_size: int = _declare_number(128, ge=1, le=1000)
    rate: float = _declare_number(0.001, gt=0, le=1)  # learning rate
    optimizer: Literal["adam", "muon"] = "adam"
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    weight_decay: float = _declare_number(0.0)
    output_l2: float = _declare_number(0.0)
    label_smoothing: float = _declare_number(0.0, le=0.9)
    validation: float = _declare_number(0.1, ge=0.001)  # a fraction, or a count if at least 1
    test: float = _declare_number(0.0)
    patience: int = _declare_number(0)  # epochs without improvement before early stopping
    augment: AugmentationConfig = field(default_factory=AugmentationConfig)
    copies: int = _declare_number(0)
    synthetic: int = _declare_number(0)  # new synthetic samples in each epoch
    reuse: int = _declare_number(1, ge=1, le=100)
    teacher: str = ""  # a bundled model or a run directory to distil a strip model from
    seed: int = _declare_number(0, le=2**31 - 1)
    then: dict[str, Any] = field(default_factory=dict)  # overrides for a second stage

    def get_stages(self) -> list["Recipe"]:
        return [self, replace(self, then={}).merge_table(self.then)] if self.then else [self]

    def merge_table(self, table: dict[str, Any]) -> "Recipe":
        """Return a copy with the keys of a validated `table`; `augment` is merged key by key."""
        changes = dict(table)
        if "augment" in table:
            changes["augment"] = replace(self.augment, **table["augment"])
        if "layers" in table:
            changes["layers"] = tuple(LayerConfig(**layer) for layer in table["layers"])
        return replace(self, **changes)

    def to_table(self) -> dict[str, Any]:
        layers = [layer.to_table() for layer in self.layers]
        return {"format": FORMAT_VERSION, **asdict(self), "layers": layers}
