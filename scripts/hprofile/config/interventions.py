"""A hypothesis's `interventions`, and the `region` over which it reads saliency."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, SerializeAsAny, model_validator

from hprofile.config.base import Channel, Colour, Count, Settings, Several, dispatch
from hprofile.registry import Entry, Registry

BREAKOUT, AMIDAR = "BreakoutNoFrameskip-v4", "AmidarNoFrameskip-v4"

Kind = Literal["distortion", "semantics_preserving", "fat_hand"]  # the counterfactual paper's Table 1
Prediction = Literal["unchanged", "increases", "decreases", "changes"]


def _ordered(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"write the least first: [{bounds[1]}, {bounds[0]}].")
    return bounds


Score = Annotated[int, Field(ge=0, le=900_000)]  # the display has six digits, and points are won on top
Scores = Annotated[tuple[Score, Score], AfterValidator(_ordered)]  # drawn between these, both included
Counts = Annotated[tuple[Count, Count], AfterValidator(_ordered)]


class InGame(Settings):
    """What regions and interventions share: a type, and perhaps the only game that they suit."""

    type: str
    game: ClassVar[str] = ""  # the id of the only one that it suits

    @property
    def named_objects(self) -> list[str]:
        """The labeled objects that the settings name, which the game must have."""
        return []


class Region(InGame):
    """The base of a region's settings."""

    has_distance: ClassVar[bool] = False


class Tunnel(Region):
    """The deepest gap in Breakout's wall."""

    game = BREAKOUT
    depth: Annotated[Count, Field(le=6)] = 4  # bricks gone from the bottom up, at least


class ScoreField(Region):
    """The place of Amidar's score."""

    game = AMIDAR


class Enemies(Region):
    """Each of Amidar's enemies, with its distance from the agent."""

    game, has_distance = AMIDAR, True


class LabeledObject(Region):
    """The box around any labeled object."""

    name: str

    @property
    def named_objects(self) -> list[str]:
        return [self.name]


class Intervention(InGame):
    """The base of an intervention's settings."""

    region: ClassVar[str] = ""  # the type of the only one that it suits
    kind: Kind = "fat_hand"
    prediction: Prediction | None = None  # by default the hypothesis's
    doses: Several[int] | None = None  # each is a trial of its own
    lasting: bool = False  # made again before every frame that is played after the moment


class _Undosed(Intervention):
    doses: None = None


class Nothing(_Undosed):
    """An intervention that changes nothing, and so has to reproduce the control."""

    prediction: Prediction | None = "unchanged"
    kind: Kind = "semantics_preserving"


class WriteRam(_Undosed):
    """Bytes that are written to the console's RAM, by address."""

    values: Annotated[dict[Annotated[int, Field(ge=0, le=127)], Channel], Field(min_length=1)]


class Repaint(_Undosed):
    """Objects that are hidden or given another colour."""

    kind: Kind = "distortion"
    lasting: Literal[True] = True
    objects: Several[str]
    colour: Colour | None = None  # by default they are hidden

    @property
    def named_objects(self) -> list[str]:
        return self.objects


class MoveBricks(Intervention):
    """A change to Breakout's wall, which the ball and the paddle may follow."""

    game = BREAKOUT
    kind: Kind = "semantics_preserving"
    lasting: Literal[False] = False
    ball_and_paddle: bool = False


class ShiftBricks(MoveBricks):
    """A cyclic shift of the wall. Its doses are columns to the right."""

    doses: Several[Annotated[int, Field(ge=-17, le=17)]] = list(range(1, 18))  # noqa: RUF012


class ReflectBricks(MoveBricks):
    """The wall's mirror image."""

    doses: None = None


class _Rescore(_Undosed):
    game = AMIDAR
    lasting: Literal[True] = True


class IntermittentReset(_Rescore):
    """A displayed score that goes back to 0 every so many steps."""

    period: Counts = (5, 20)


class RandomVarying(IntermittentReset):
    """A displayed score that jumps to a random value every so many steps."""

    score: Scores = (1, 200)


class Fixed(_Rescore):
    """A displayed score that stays at one random value."""

    score: Scores = (0, 200)


class Decremented(_Rescore):
    """A displayed score that falls by the same amount at each step."""

    start: Score = 3000
    decrement: Counts = (1, 20)


class MoveEnemy(Intervention):
    """One enemy that is moved along its corridor."""

    game, region = AMIDAR, "enemies"
    lasting: Literal[False] = False
    doses: Several[int]  # tiles away from the agent
    same_row: bool = True  # only an enemy in the agent's own corridor

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if min(self.doses) < 0 < max(self.doses):
            raise ValueError("doses: the effects of closer and farther would cancel. Make them two interventions.")
        return self


def _entry(function: str, model: type[Settings]) -> Entry:
    return Entry(f"hprofile.environments.atari.{function}", f"{__name__}:{model.__name__}")


REGIONS = Registry(
    "region",
    {
        "tunnel": _entry("regions:tunnel", Tunnel),
        "score_field": _entry("regions:score_field", ScoreField),
        "enemies": _entry("regions:enemies", Enemies),
        "object": _entry("regions:labeled", LabeledObject),
    },
)

INTERVENTIONS = Registry(
    "intervention",
    {
        "none": _entry("interventions:none", Nothing),
        "write_ram": _entry("interventions:write_ram", WriteRam),
        "repaint": _entry("interventions:repaint", Repaint),
        "shift_bricks": _entry("interventions.bricks:shift", ShiftBricks),
        "reflect_bricks": _entry("interventions.bricks:reflect", ReflectBricks),
        "intermittent_reset": _entry("interventions.score:intermittent_reset", IntermittentReset),
        "random_varying": _entry("interventions.score:random_varying", RandomVarying),
        "fixed": _entry("interventions.score:fixed", Fixed),
        "decremented": _entry("interventions.score:decremented", Decremented),
        "move_enemy": _entry("interventions.enemies:move", MoveEnemy),
    },
)


AnyRegion = Annotated[SerializeAsAny[Region], dispatch(REGIONS, "type", Region)]
AnyIntervention = Annotated[SerializeAsAny[Intervention], dispatch(INTERVENTIONS, "type", Intervention)]
