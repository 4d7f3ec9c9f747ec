"""What is known about the noise in one channel."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mrfstudio.errors import SettingError

Coefficient = Annotated[float, Field(ge=-1, le=1)]
SLIGHT = 0.005  # of the image's range: 46 dB


class Noise(BaseModel):
    """Poisson-Gaussian noise: variance = gain · (mean − offset) + read², and read² below the offset.

    Every figure is in the image's own units. Those with a title are for users to override.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    sigma: float = Field(ge=0, title="Noise level", description="The typical standard deviation, σ.")
    gain: float = Field(
        0.0, ge=0, title="Gain", description="Grey levels per photon; 0 if noise does not grow with light."
    )
    offset: float = Field(0.0, title="Offset", description="The grey level of darkness.")
    read: float = Field(0.0, ge=0, title="Read noise", description="The standard deviation in darkness.")
    row_banding: float = Field(
        0.0, ge=0, title="Row banding", description="The standard deviation of whole rows' offsets."
    )
    column_banding: float = Field(
        0.0, ge=0, title="Column banding", description="The standard deviation of whole columns' offsets."
    )
    floor: float | None = Field(None, title="Black clipping", description="Darker values were cut to this.")
    ceiling: float | None = Field(None, title="Saturation", description="Brighter values were cut to this.")

    centre: float = 0.0
    """The mean brightness, at which the standard deviation is `sigma`."""
    span: float = Field(0.0, ge=0)
    """The range of brightness, or 0 if unknown."""
    correlation: tuple[tuple[Coefficient, ...], ...] = ((1.0,),)
    """Between pixels i rows and j columns apart. In a colour image: of luminance, or of either chroma."""
    share: float = Field(1.0, gt=0)
    """In a colour image, the noise in that component, relative to what independent channels would give."""
    hot: int = Field(0, ge=0)
    """Lone pixels far from their neighbours, among those examined."""
    salt_and_pepper: int = Field(0, ge=0)
    """Lone pixels at the floor or the ceiling, among those examined."""
    examined: int = Field(0, ge=0)

    @classmethod
    def gaussian(cls, sigma: float, centre: float = 0.0) -> Self:
        """White Gaussian noise. `centre` matters only if float32 cannot resolve the noise at that level."""
        return cls(sigma=sigma, read=sigma, centre=centre, offset=centre)

    def variance(self, brightness: Any) -> np.ndarray:
        return self.gain * np.maximum(np.asarray(brightness, float) - self.offset, 0) + self.read**2

    def replace(self, **figures: Any) -> Self:
        """A copy with these figures. A new `sigma` scales the whole curve; a new curve gives a new `sigma`."""
        try:
            new = self.model_validate(self.model_dump() | figures)
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingError(f"Noise figure {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        typical = math.sqrt(new.variance(new.centre))
        if new.sigma == self.sigma:
            return new.model_copy(update={"sigma": typical})
        if typical == 0:
            return new.model_copy(update={"read": new.sigma})
        ratio = new.sigma / typical
        return new.model_copy(update={"gain": new.gain * ratio**2, "read": new.read * ratio})

    @property
    def is_slight(self) -> bool:
        """There is so little noise that removing it will hardly show."""
        return self.sigma <= SLIGHT * self.span and not (self.hot or self.salt_and_pepper)

    def describe(self) -> str:
        return f"Gaussian noise, σ = {self.sigma:.3g}."
