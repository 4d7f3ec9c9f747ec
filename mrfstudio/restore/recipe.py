"""Every setting of a run, declared once. A blank means "estimate this"."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from mrfstudio.errors import FileError, SettingError
from mrfstudio.fields.declared import Declared
from mrfstudio.fields.models import MODELS, OPTIMISERS
from mrfstudio.fields.noise.model import Noise
from mrfstudio.files.atomic import replacing
from mrfstudio.sampling.schedule import Schedule

FORMAT = 1
MAX_RECIPE_BYTES = 32 << 20

_COUNT = Discriminator(lambda value: "each" if isinstance(value, list | tuple) else "all")
_ROWS = Discriminator(
    lambda value: (
        "each" if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple) else "all"
    )
)
Positive = Annotated[float, Field(gt=0, le=1e30)]
Weight = Annotated[float, Field(ge=0, le=1e30)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Row = Annotated[tuple[float, ...], Field(min_length=2, max_length=256)]
# One value for all channels, or one for each.
Positives = Annotated[
    Annotated[Positive, Tag("all")] | Annotated[tuple[Positive | None, ...], Tag("each")], _COUNT
]
Weights = Annotated[Annotated[Weight, Tag("all")] | Annotated[tuple[Weight | None, ...], Tag("each")], _COUNT]
Rates = Annotated[Annotated[Rate, Tag("all")] | Annotated[tuple[Rate | None, ...], Tag("each")], _COUNT]
Rows = Annotated[Annotated[Row, Tag("all")] | Annotated[tuple[Row, ...], Tag("each")], _ROWS]

PER_CHANNEL = ("strength", "sigma", "flip_rate", "alpha", "beta", "cap", "huber")
ROW_PER_CHANNEL = ("means", "bounds")


def _setting(title: str, description: str, default: Any = None, symbol: str = "", **limits: Any) -> Any:
    return Field(
        default, title=title, description=description, json_schema_extra={"symbol": symbol}, **limits
    )


def _finite(bounds: Any, depth: int = 2) -> Any:
    """JSON has no infinity."""
    if depth and isinstance(bounds, list | tuple | np.ndarray):
        return [_finite(part, depth - 1) for part in bounds]
    return float(np.clip(bounds, -1e300, 1e300)) if isinstance(bounds, float) else bounds


def _settings_by_name(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for written, value in pairs:
        if (name := written.strip().lower().replace("-", "_")) in settings:
            raise SettingError(f"The setting {name} is given twice.")
        settings[name] = value
    return settings


class Recipe(Declared):
    format: Literal[1] = 1
    model: Literal["auto", "patch", "ising", "potts", "tv", "line", "quadratic"] = _setting(
        "Model", "What a clean image is believed to look like.", "auto"
    )
    preset: Literal["fast", "balanced", "best", "document"] = _setting(
        "Quality", "How long to work; document turns a scanned page into clean black and white.", "balanced"
    )
    strength: Positives = _setting("Strength", "Above 1 smooths more than was estimated; below 1, less.", 1.0)
    sigma: Positives | None = _setting(
        "Noise level", "The standard deviation of Gaussian noise, in pixel values.", symbol="σ"
    )
    noise: tuple[Noise, ...] | None = _setting("Noise", "The full description of each channel's noise.")
    flip_rate: Rates | None = _setting("Flip rate", "The share of pixels with the wrong label.", symbol="ε")
    classes: int | None = _setting("Classes", "How many labels there are.", symbol="K", ge=2, le=256)
    means: Rows | None = _setting("Class values", "The pixel value of each class.", symbol="μ")
    paper_window: int | None = _setting(
        "Paper window", "In a document, marks wider than this many pixels are stains.", ge=3, le=1001
    )
    alpha: Weights | None = _setting(
        "Smoothness", "The weight of disagreement between neighbours.", symbol="α"
    )
    beta: Weights | None = _setting(
        "Trust in the data", "The weight of departing from the input.", symbol="β"
    )
    cap: Positives | None = _setting("Edge cost", "A step whose square passes this counts as an edge.")
    huber: Positives | None = _setting("Rounding", "Steps below this height cost their square.", symbol="δ")
    levels: int | None = _setting("Levels", "Use whole numbers from 0 to one less than this.", ge=2, le=4096)
    bounds: Rows | None = _setting("Bounds", "The lowest and highest state.")
    domain: Literal["pixels", "stabilised"] | None = _setting(
        "Domain", "Apply the energy to pixel values as they are, or after evening out the noise."
    )
    neighbours: Literal[4, 6, 8] | None = _setting(
        "Neighbours", "4 across edges, 8 with corners too, 6 with the slices above and below."
    )
    z_coupling: Weight | None = _setting("Slice coupling", "The weight of a neighbour in the next slice.")
    borders: Literal["free", "periodic"] = _setting("Borders", "Periodic borders wrap around.", "free")
    prior: str | None = _setting("Prior file", "A patch prior fitted to your own clean images.")
    sampler: Literal["gibbs", "metropolis", "icm", "gradient", "gnc", "swendsen-wang"] | None = _setting(
        "Sampler", "How each pixel is updated."
    )
    scan: Literal["checkerboard", "raster", "random"] = _setting(
        "Scan order", "The order of visits. Only checkerboard uses every core.", "checkerboard"
    )
    estimate: Literal["map", "mean", "mpm"] | None = _setting(
        "Estimate", "The most probable image, the average of the samples, or each pixel's commonest label."
    )
    schedule: Schedule | None = _setting("Schedule", "The temperature of every sweep.")
    burn_in: int | None = _setting("Burn-in", "Sweeps of the last stage left out of the average.", ge=0)
    start: Literal["input", "noise", "constant", "result"] = _setting(
        "Start from", "The first state: the input, random values, one value, or an earlier result.", "input"
    )
    chains: int | None = _setting("Chains", "Independent runs, to be compared and then pooled.", ge=1, le=64)
    until: Positive | None = _setting(
        "Until the error is under",
        "Go on until the Monte Carlo error of pixels is below this, in pixel values.",
    )
    seed: int = _setting("Seed", "The same seed gives the same result.", 0, ge=0, lt=2**63)
    skip: tuple[Annotated[int, Field(ge=0)], ...] = _setting(
        "Skip channels", "Channels to leave as they are, counted from 0.", ()
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        """Take numpy's values, a schedule as text or stages, and choices in any letter case."""
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if info.field_name in PER_CHANNEL and isinstance(value, list | tuple):
            if not value or (info.field_name == "strength" and None in value):
                raise ValueError(f"{info.field_name} needs a value for each channel.")
            return value[0] if len(value) == 1 else value
        if info.field_name == "bounds" and isinstance(value, list | tuple):
            value = _finite(value)
        if info.field_name in ROW_PER_CHANNEL and isinstance(value, list | tuple):
            return [row.tolist() if isinstance(row, np.ndarray) else row for row in value]
        if info.field_name == "prior":
            return str(value) if isinstance(value, Path) else value
        if info.field_name == "schedule" and isinstance(value, str):
            return Schedule.parse(value)
        if info.field_name == "schedule" and isinstance(value, list | tuple):
            if any(not isinstance(stage, list | tuple) or len(stage) != 2 for stage in value):
                raise ValueError("A schedule's stages are pairs: a number of sweeps and a temperature.")
            return Schedule.stages(value)
        if info.field_name == "noise" and isinstance(value, Noise):
            return (value,)
        if isinstance(value, str):
            word = value.strip().lower()
            return int(word) if info.field_name in ("neighbours", "format") and word in list("1468") else word
        return value

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.model != "auto" and (reason := self.objection(self.model)):
            raise ValueError(reason)
        if self.model == "auto" and all(self.objection(name) for name in MODELS):
            raise ValueError(f"No model takes all of these settings together: {', '.join(self.given())}.")
        if self.levels and self.domain == "stabilised":
            raise ValueError("levels are whole pixel values, so they need the domain 'pixels'.")
        for row in self.rows("bounds"):
            if len(row) != 2 or row[0] > row[1]:
                raise ValueError("bounds are two numbers, the lower first.")
        classes = 2 if self.model == "ising" else self.classes
        for row in self.rows("means"):
            if classes and len(row) != classes:
                raise ValueError(f"means has {len(row)} values, but there are {classes} classes.")
        return self

    def given(self) -> list[str]:
        """The settings that differ from their defaults."""
        fields = type(self).model_fields
        return [
            name for name, value in vars(self).items() if name != "model" and value != fields[name].default
        ]

    def objection(self, name: str) -> str | None:
        """Why these settings cannot be used with that model, if they cannot."""
        model = MODELS[name]
        for setting in self.given():
            if setting not in model.settings and (name, setting, self.classes) != ("ising", "classes", 2):
                takers = ", ".join(other.name for other in MODELS.values() if setting in other.settings)
                return f"The model {name} has no setting {setting}; it belongs to {takers}."
        if self.sampler and self.sampler not in model.samplers:
            return f"The model {name} is sampled by {', '.join(model.samplers)}, not {self.sampler}."
        if self.estimate and self.estimate not in model.estimates and not self.levels:
            return f"The model {name} gives the estimates {', '.join(model.estimates)}, not {self.estimate}."
        if self.sampler in OPTIMISERS and (self.estimate in ("mean", "mpm") or self.until):
            return f"{self.sampler} only goes downhill and draws no samples, so it cannot give an average."
        if self.until and self.estimate == "map":
            return "until limits the error of an average, so it needs the estimate mean or mpm."
        if self.levels and self.sampler in ("gradient", "gnc"):
            return f"{self.sampler} moves intensities smoothly, so it cannot keep to whole levels."
        if self.preset == "document" and name != "ising":
            return f"The document preset runs the model ising, not {name}."
        return None

    def rows(self, name: str) -> tuple[tuple[float, ...], ...]:
        """`means` or `bounds`, as one row for all channels or one for each."""
        value = getattr(self, name)
        return () if not value else value if isinstance(value[0], tuple) else (value,)

    def each(self, name: str, count: int) -> tuple[Any, ...]:
        """A setting's value for each of `count` channels."""
        value = getattr(self, name)
        return value * max(1, count // len(value)) if isinstance(value, tuple) else (value,) * count

    def one(self, name: str) -> Any:
        """A setting's value for the first channel."""
        return self.each(name, 1)[0]

    def _by_channel(self) -> dict[str, tuple[Any, ...]]:
        values = {name: getattr(self, name) for name in (*PER_CHANNEL, "noise")}
        values |= {name: self.rows(name) for name in ROW_PER_CHANNEL}
        return {name: value for name, value in values.items() if isinstance(value, tuple) and len(value) > 1}

    def differs_by_channel(self) -> bool:
        return bool(self._by_channel())

    def check_channels(self, channels: int, colours: int) -> None:
        for name, values in self._by_channel().items():
            if len(values) != channels * colours:
                raise SettingError(
                    f"{name} has {len(values)} values, but the image has {channels * colours} channels."
                )
        if self.skip and max(self.skip) >= channels:
            hint = " To skip one colour, open the image with axes YXC." if colours > 1 else ""
            raise SettingError(
                f"There is no channel {max(self.skip)} to skip: they count from 0 to {channels - 1}.{hint}"
            )
        if len(set(self.skip)) == channels:
            raise SettingError("Every channel is skipped, so there is nothing to restore.")

    def for_channel(self, channel: int, colours: int) -> Self:
        """The settings of one channel, or of its three colours."""
        own: dict[str, Any] = {
            name: values[channel * colours :][:colours] for name, values in self._by_channel().items()
        }
        own |= {name: None for name, values in own.items() if values[0] is None and len(set(values)) == 1}
        return self.replace(**own) if own else self

    def to_json(self) -> str:
        return self.model_dump_json(indent=1, exclude_none=True)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            values = json.loads(text, object_pairs_hook=_settings_by_name)
        except (ValueError, RecursionError) as error:
            raise SettingError(f"This is not a recipe, which is written in JSON: {error}.") from None
        if not isinstance(values, dict):
            raise SettingError("This is not a recipe: it should be a JSON object of settings.")
        if isinstance(version := values.get("format"), int) and version > FORMAT:
            raise SettingError(f"This recipe has format {version}, and needs a newer MRF Studio.")
        return cls(**{name: value for name, value in values.items() if value is not None})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a recipe file, or the recipe that a saved result carries."""
        from mrfstudio.files import READ_SUFFIXES, read

        path = Path(path)
        try:
            if path.name.lower().endswith(tuple(READ_SUFFIXES)):
                image = read(path)
                image.close()
                if image.recipe is None:
                    raise SettingError("This image was not saved by MRF Studio, so it holds no recipe.")
                return cls.from_json(image.recipe)
            if path.stat().st_size > MAX_RECIPE_BYTES:
                raise SettingError(f"A recipe is at most {MAX_RECIPE_BYTES >> 20} MB.")
            return cls.from_json(path.read_bytes())
        except OSError as error:
            raise FileError(f"Cannot read {path}: {error.strerror}.") from None
        except SettingError as error:
            raise SettingError(f"{path.name}: {error}") from None

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        with replacing(Path(path), overwrite=overwrite) as temporary:
            temporary.write_text(self.to_json() + "\n", encoding="utf-8")
