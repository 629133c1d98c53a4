"""MyoArm, reduced to the paper's 26 muscles and 5 joints. Metres; x is forward, y left and z up."""

import contextlib
import math
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from hprofile.papers.arm import camera
from hprofile.papers.arm.physics import mujoco, myo_sim
from hprofile.papers.arm.settings import JOINTS, MUSCLES

BOX = mujoco.mjtGeom.mjGEOM_BOX
SHOULDER = np.array([-0.0176, -0.17, 0.993])
FINGERTIP, FINGERTIP_SITE = "distph2_coll_r", "IFtip_r"
_SHOULDER_IN_MYOARM = np.array([-0.099545, -0.169965, 0.4742])  # from its root, once that is turned to face +x
_SKIN = (0.9, 0.68, 0.55, 1)


def arm_spec() -> mujoco.MjSpec:
    """Build the arm over a floor, for a task to add its things to. Nothing collides yet."""
    with _quietly():
        spec = myo_sim.load_spec("myoarm_r")
    _reduce(spec)
    for joint in spec.joints:
        if joint.name in JOINTS.values():
            joint.stiffness[0], joint.damping[0], joint.armature = 2, 0.5, 0.1
        else:
            joint.limited = False  # it follows a joint that has limits
    root = spec.body("Full Body")
    root.quat, root.pos = [0.5**0.5, 0, 0, 0.5**0.5], SHOULDER - _SHOULDER_IN_MYOARM
    spec.worldbody.add_geom(
        name="scene/floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(0, 0, 1),
        rgba=(0.3, 0.3, 0.3, 1),
        group=camera.STILL,
    )
    return spec


def compiled(spec: mujoco.MjSpec, touchable: Iterable[str], sensing: Iterable[str]) -> mujoco.MjModel:
    """Compile a model in which the index fingertip alone meets the `touchable` geoms, and `sensing` sites feel it."""
    for geom in spec.geoms:
        geom.contype = geom.conaffinity = 0
    for name in touchable:
        spec.add_pair(geomname1=f"arm/{FINGERTIP}", geomname2=name)
    for name in sensing:
        spec.add_sensor(name=name, type=mujoco.mjtSensor.mjSENS_TOUCH, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=name)
    spec.option.timestep = 0.002
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND  # finding them takes longer than it saves
    spec.compiler.fusestatic = True
    with _quietly():
        return spec.compile()


def pitched(angle: float) -> tuple[float, ...]:
    """Return the quaternion of a turn about y."""
    return math.cos(angle / 2), 0, math.sin(angle / 2), 0


@contextlib.contextmanager
def unlogged() -> Iterator[None]:
    """Keep MuJoCo from writing MUJOCO_LOG.TXT to the working directory. MjData still counts its warnings."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide MuJoCo's warning about saving MyoArm as it is assembled, which we never do."""
    with unlogged(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Attaching a spec")
        yield


def _reduce(spec: mujoco.MjSpec) -> None:
    """Fix the wrist and fingers, and drop all that the remaining muscles do not need: each site costs time."""
    tendons = [spec.tendon(spec.actuator(name).target) for name in MUSCLES]
    needed = {FINGERTIP_SITE}
    for tendon in tendons:
        for wrap in tendon.path:
            needed |= {part.name for part in (wrap.target, wrap.sidesite) if part is not None}
    joints = {*JOINTS.values(), *(coupling.name1 for coupling in spec.equalities)}
    limb = {body.name for body in spec.body("humerus_r").find_all("body")} | {"humerus_r"}
    unwanted = [
        *spec.pairs,
        *spec.excludes,
        *(actuator for actuator in spec.actuators if actuator.name not in MUSCLES),
        *(tendon for tendon in spec.tendons if tendon.name not in {kept.name for kept in tendons}),
        *(joint for joint in spec.joints if joint.name not in joints),
        *(site for site in spec.sites if site.name not in needed),
    ]
    meshes = set()
    for geom in spec.geoms:
        body, skin = geom.parent, geom.parent.name in limb and geom.contype
        geom.group, geom.material = camera.MOVING if skin else camera.UNSEEN, ""
        if skin:
            geom.name, geom.rgba = f"arm/{geom.name}", _SKIN
        elif body.name in limb and not body.explicitinertial:  # two wrist bones take their mass from their geoms
            meshes.add(geom.meshname)
        elif geom.name not in needed:
            unwanted.append(geom)
    for site in spec.sites:
        site.material = ""
    for tendon in spec.tendons:
        tendon.material = ""
    unwanted += [*(mesh for mesh in spec.meshes if mesh.name not in meshes), *spec.materials, *spec.textures]
    for element in unwanted:
        spec.delete(element)
