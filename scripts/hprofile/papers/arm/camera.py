"""The eye, by ray casting: flat colours, depth and exact labels, with no OpenGL.

A geom named `object/anything` belongs to that object, and its group says how often it is drawn.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from hprofile.interventions.screen import Colour
from hprofile.papers.arm.physics import mujoco

STILL, MOVING, TRANSLUCENT, UNSEEN = 0, 1, 2, 3  # all but MOVING geoms stay in place throughout an episode
HEIGHT, WIDTH = 80, 120
EYE = np.array([0.0, 0.0, 1.2])
PITCH = np.radians(21)  # downwards
FAR = 2.0  # metres; depth saturates here
SKY = (38, 38, 51)
TILE = 8  # pixels; moving geoms are first looked for in squares of this side


def _directions(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the rays through these points of an image that spans 90° from top to bottom. Their parameter is depth."""
    forward, up = np.array([np.cos(PITCH), 0, -np.sin(PITCH)]), np.array([np.sin(PITCH), 0, np.cos(PITCH)])
    above, left = (HEIGHT / 2 - rows) / (HEIGHT / 2), (WIDTH / 2 - columns) / (HEIGHT / 2)
    return (forward + above[:, None, None] * up + left[:, None] * np.array([0, 1, 0])).reshape(-1, 3)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


RAYS = _directions(np.arange(HEIGHT) + 0.5, np.arange(WIDTH) + 0.5)
_TILE_PIXELS = np.arange(len(RAYS)).reshape(-1, TILE, WIDTH // TILE, TILE).transpose(0, 2, 1, 3).reshape(-1, TILE**2)
_TILE_RAYS = _unit(RAYS)[_TILE_PIXELS].transpose(0, 2, 1).copy()  # (tile, xyz, pixel)
_TILES = _unit(_directions(np.arange(TILE / 2, HEIGHT, TILE), np.arange(TILE / 2, WIDTH, TILE))).T.copy()
# In radians: how far a pixel's ray can be from its tile's, and a margin for rounding.
_MARGINS = np.array([(TILE - 1) / 2**0.5 / (HEIGHT / 2), 0]).reshape(2, 1, 1) + 1e-6
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])  # for cross products; np.cross is slow on small arrays


class Camera:
    """An eye that draws the still scene once an episode, and after that casts rays only near what moves."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, objects: Sequence[str]) -> None:
        self._model, self._data, self.objects = model, data, tuple(objects)
        # Tables by geom id have one more entry, for the id -1 of a ray that meets nothing.
        owners = np.array([*(model.geom(i).name.partition("/")[0] for i in range(model.ngeom)), "scene"])
        self._labels = sum((owners == name) * np.uint8(i + 1) for i, name in enumerate(objects))
        self._owners = owners
        self._groups = model.geom_group.copy()
        mujoco.mj_kinematics(model, data)
        self.alter(hidden=(), recoloured={})

    def alter(self, hidden: Collection[str], recoloured: Mapping[str, Colour]) -> None:
        """From now on look through some objects, and see others in another colour. Physics ignores both."""
        model, owners = self._model, self._owners
        model.geom_group[:] = np.where(np.isin(owners[:-1], list(hidden)), UNSEEN, self._groups)
        self._colours = np.vstack([np.rint(255 * model.geom_rgba[:, :3]), SKY]).T.astype(np.uint8, order="C")
        self._repainted = np.isin(owners, list(recoloured))
        for name, colour in recoloured.items():
            self._colours[:, owners == name] = np.reshape(colour, (3, 1))
        self._moving = np.flatnonzero(model.geom_group == MOVING)
        x, y = model.geom_aabb[self._moving, 3:5].T
        boxes = model.geom_type[self._moving] == mujoco.mjtGeom.mjGEOM_BOX
        self._radii = np.array([model.geom_rbound[self._moving], np.where(boxes, np.hypot(x, y), np.maximum(x, y))])
        self.settle()

    def paint(self, geom: str, colour: Sequence[float]) -> None:
        """Set a geom's colour, in 0–1, unless it is repainted."""
        index = self._model.geom(geom).id
        if not self._repainted[index]:
            self._colours[:, index] = np.rint(255 * np.array(colour))
            self._backdrop[:3, self._still[0] == index] = self._colours[:, index, None]

    def settle(self) -> None:
        """Take in where the still geoms are."""
        self._still = self._cast(RAYS, STILL)
        self._backdrop = np.vstack([self._colours[:, self._still[0]], _encoded(self._still[1])]).copy()
        self._glass = np.empty(0, int), np.empty(0, int), np.empty(0)
        if TRANSLUCENT in self._model.geom_group:
            geoms, depth = self._cast(RAYS, TRANSLUCENT)
            pixels = np.flatnonzero(geoms >= 0)
            self._glass = pixels, geoms[pixels], depth[pixels]

    def look(self) -> np.ndarray:
        """Return red, green, blue and depth, as (4, y, x)."""
        pixels = self._near_moving_geoms()
        found, distance = self._cast(RAYS.take(pixels, axis=0), MOVING)
        geoms, depth = (layer.copy() for layer in self._still)
        nearer = distance < depth[pixels]
        pixels, distance = pixels[nearer], distance[nearer]
        geoms[pixels], depth[pixels] = found[nearer], distance
        image = self._backdrop.copy()
        image[:3, pixels] = self._colours[:, geoms[pixels]]
        image[3, pixels] = _encoded(distance)
        if self._glass[0].size:
            self._tint(image, geoms, depth)
        self.geoms, self._image = geoms.reshape(HEIGHT, WIDTH), image.reshape(4, HEIGHT, WIDTH)
        return self._image.copy()

    def picture(self) -> np.ndarray:
        """Return the latest image as (y, x, RGB)."""
        return self._image[:3].transpose(1, 2, 0).copy()

    def labels(self, geoms: np.ndarray) -> np.ndarray:
        """Turn the `geoms` of some look into labels, where i + 1 is `objects[i]`."""
        return np.take(self._labels, geoms)

    def masks(self) -> dict[str, np.ndarray]:
        """Return the pixels of each object in the latest image."""
        labels = self.labels(self.geoms)
        return {name: labels == i + 1 for i, name in enumerate(self.objects)}

    def _tint(self, image: np.ndarray, geoms: np.ndarray, depth: np.ndarray) -> None:
        """Let a translucent geom colour what is behind it. It takes the label only from the scene."""
        pixels, glass, distance = self._glass
        nearer = distance < depth[pixels]
        pixels, glass = pixels[nearer], glass[nearer]
        alpha = self._model.geom_rgba[glass, 3]
        image[:3, pixels] = np.rint(alpha * self._colours[:, glass] + (1 - alpha) * image[:3, pixels])
        scene = self.labels(geoms[pixels]) == self.objects.index("scene") + 1
        geoms[pixels[scene]] = glass[scene]

    def _near_moving_geoms(self) -> np.ndarray:
        """Find the pixels whose rays might meet both the sphere and the endless cylinder that bound a moving geom."""
        centres = self._data.geom_xpos[self._moving] - EYE
        axes = self._data.geom_xmat[self._moving, 2::3]
        # From the eye, the sphere fills a cone, and the cylinder a wedge about the plane that holds its axis.
        normals = centres[:, _NEXT] * axes[:, _LAST] - centres[:, _LAST] * axes[:, _NEXT]
        vectors = np.array([centres, normals])
        distances = np.sqrt((vectors**2).sum(axis=2)) + 1e-12
        angles = np.arcsin(np.minimum(self._radii / distances, 1)) + _MARGINS
        narrow = angles < np.pi / 2
        cones = np.where(narrow[:, 0], np.cos(angles[:, 0]), -2) * distances[0]
        wedges = np.where(narrow[:, 1], np.sin(angles[:, 1]), 2) * distances[1]
        along, across = vectors @ _TILES
        geoms, tiles = np.nonzero((along >= cones[0, :, None]) & (np.abs(across) <= wedges[0, :, None]))
        along, across = (vectors.transpose(1, 0, 2)[geoms] @ _TILE_RAYS[tiles]).transpose(1, 0, 2)
        near = np.zeros(len(RAYS), bool)
        near[_TILE_PIXELS[tiles][(along >= cones[1, geoms, None]) & (np.abs(across) <= wedges[1, geoms, None])]] = True
        return np.flatnonzero(near)

    def _cast(self, rays: np.ndarray, group: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the first geom of this group along each ray, and its depth. Without any they are -1 and infinity."""
        geoms, depth = np.empty(len(rays), np.int32), np.empty(len(rays))
        if len(rays):
            groups = (np.arange(mujoco.mjNGROUP) == group).astype(np.uint8)
            mujoco.mj_multiRay(
                self._model, self._data, EYE, rays.ravel(), groups, True, -1, geoms, depth, None, len(rays), 1e9
            )
        depth[geoms < 0] = np.inf
        return geoms.astype(np.intp), depth


def _encoded(depth: np.ndarray) -> np.ndarray:
    return np.rint(255 / FAR * np.minimum(depth, FAR)).astype(np.uint8)
