"""Writing a repaired agent in the form of the original, so that the user's own code loads it."""

import copy
import io
import json
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hprofile.cure.student import policy_weights
from hprofile.errors import HProfileError
from hprofile.importing.zips import description
from hprofile.policies.agent import Agent
from hprofile.policies.loading import local_path
from hprofile.policies.sb3 import zips
from hprofile.policies.whole import UpToLayer
from hprofile.storage.files import PathLike, atomic, read_header
from hprofile.storage.tensors import read_tensors, write_tensors

MARK = b"repaired by hprofile"  # the comment of a zip, which torch's files are too
_NOT_ITS_OWN = "does not hold the weights that the agent had when it was repaired, so it cannot take the new ones."


class Change(NamedTuple):
    """One of the policy's tensors."""

    live: Tensor  # the original's own, which tells its place in a module
    old: Tensor
    new: Tensor


def changes_between(original: Agent, repaired: Agent) -> list[Change]:
    """Pair the weights of two agents of one structure."""
    pairs = zip(policy_weights(original).values(), policy_weights(repaired).values(), strict=True)
    return [Change(old.detach(), old.detach().cpu().clone(), new.detach()) for old, new in pairs]


def form_of(source: object) -> object:
    """Return the file, the model or the module in whose form an agent from this source is saved, if that is known."""
    if not isinstance(source, Agent):
        path = local_path(source)
        return path.resolve() if path else source
    if isinstance(source.features, UpToLayer):
        return source.features.network
    return None if source.is_from_sb3 else source.modules()


def check_saving(agent: Agent, like: PathLike, path: PathLike, allow_pickle: bool) -> None:
    """Raise now whatever saving the agent's repair would."""
    original = form_of(like)
    target = check_target(path, original)
    with tempfile.TemporaryDirectory() as folder:
        save(changes_between(agent, agent), original, Path(folder, target.name), allow_pickle)


def save(changes: Sequence[Change], like: Any, path: PathLike, allow_pickle: bool) -> Path:
    """Write the new weights in the form of a file, an SB3 model or a module. Return the path."""
    target = check_target(path, like)
    if isinstance(like, nn.Module):
        _write_torch(_in_state(like.state_dict(), changes, f"this {type(like).__name__}"), target)
    elif _is_sb3_model(like):
        with tempfile.TemporaryDirectory() as folder:
            like.save(Path(folder, "model.zip"))
            _write_zip(changes, Path(folder, "model.zip"), target, allow_pickle=True)  # its code is running already
    elif not isinstance(like, Path):
        raise HProfileError(
            "say in which form to save the agent: like= takes the file, the Stable-Baselines3 model or the torch module"
            " that it came from."
        )
    elif _is_sb3_zip(like):
        _write_zip(changes, like, target, allow_pickle)
    elif _header(like):
        arrays, content = read_tensors(like, "checkpoint")
        state = {name: torch.from_numpy(array) for name, array in arrays.items()}
        state |= {name: one.float() for name, one in state.items() if one.dtype == torch.float16}  # if it is shipped
        arrays = {name: tensor.numpy() for name, tensor in _in_state(state, changes, str(like)).items()}
        write_tensors(target, "checkpoint", content.pop("settings"), arrays, **content | {"repaired": True})
    else:
        _write_torch(_in_state(_read_torch(like), changes, str(like)), target)
    return target


# Where it may be written


def check_target(path: PathLike, like: object) -> Path:
    """Return the path to write, unless the original or a file of the user's would be lost."""
    target = Path(path).expanduser()
    if not target.suffix and (_is_sb3_model(like) or (isinstance(like, Path) and _is_sb3_zip(like))):
        target = target.with_suffix(".zip")  # as SB3's own `save` does
    if target.exists() and isinstance(like, Path) and like.exists() and target.samefile(like):
        raise HProfileError(f"{target} is the original agent, which a repair never replaces. Choose another path.")
    if target.exists() and not _is_repaired(target):
        raise HProfileError(f"{target} exists, and is no agent that hprofile has repaired. Choose another path.")
    return target


def _is_repaired(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.comment == MARK
    return bool(_header(path).get("repaired"))


def _header(path: Path) -> dict[str, Any]:
    """Return that of one of hprofile's own checkpoints, and nothing for any other file."""
    with suppress(HProfileError, AttributeError):
        return read_header(path, "checkpoint")
    return {}


# Stable-Baselines3


def _is_sb3_model(like: object) -> bool:
    return hasattr(like, "policy") and hasattr(like, "save")


def _is_sb3_zip(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "policy.pth" in archive.namelist()
    return False


def _write_zip(changes: Sequence[Change], original: Path, target: Path, allow_pickle: bool) -> None:
    data, weights = description(original), zips.read_weights(original)
    try:
        agent = zips.rebuild(original, data, weights, None)
    except zips.NeedsCode:
        if not allow_pickle:
            raise
        from hprofile.policies.sb3 import policies, unpickling  # slow to import

        policy = unpickling.unpickle_policy(original, data, weights)
        agent, weights = policies.policy_as_agent(policy, None), policy.state_dict()
    own = list(policy_weights(agent).values())  # which share their memory with `weights`, and so tell their names
    if len(own) != len(changes):
        raise HProfileError(f"{original} {_NOT_ITS_OWN}")
    placed = [change._replace(live=tensor) for change, tensor in zip(changes, own, strict=True)]
    weights = _in_state(weights, placed, str(original))
    for name in weights:  # or further training would pull the policy back to the original
        if "_target." in name and not name.startswith("critic"):
            weights[name] = weights[name.replace("_target.", ".", 1)].clone()
    data |= {"ep_info_buffer": None, "ep_success_buffer": None}  # the original's last returns
    replaced = {"policy.pth": _torch_bytes(weights), "data": json.dumps(data, indent=4).encode()}
    with zipfile.ZipFile(original) as old, atomic(target) as temporary, zipfile.ZipFile(temporary, "w") as new:
        for name in old.namelist():
            new.writestr(name, replaced.get(name) or old.read(name))
        new.comment = MARK


# State dicts


def _read_torch(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a file of another kind can raise anything
        raise HProfileError(
            f"cannot read {path} as plain torch weights, so the repaired agent cannot be saved in its form. In Python,"
            " pass your own module: hprofile.repair(...).save(path, like=module)."
        ) from error


def _torch_bytes(state: object) -> bytes:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    return buffer.getvalue()


def _write_torch(state: object, target: Path) -> None:
    with atomic(target) as temporary:
        temporary.write_bytes(_torch_bytes(state))
        with zipfile.ZipFile(temporary, "a") as archive:
            archive.comment = MARK


def _tensors_in(state: object) -> list[Tensor]:
    if isinstance(state, Mapping | list | tuple):
        parts = state.values() if isinstance(state, Mapping) else state
        return [tensor for part in parts for tensor in _tensors_in(part)]
    return [state] if isinstance(state, Tensor) else []


def _place(tensor: Tensor) -> tuple[object, ...]:
    return tensor.device, tensor.data_ptr(), tensor.shape


def _in_state(state: Any, changes: Sequence[Change], name: str) -> Any:
    """Return a copy of a state dict, or of a checkpoint that holds one, with the new weights in place of the old.

    An agent's layers do not know their names in it. So each tensor is found by its memory, or else by its values.
    """
    tensors = _tensors_in(state)
    new: dict[tuple[object, ...], Tensor] = {}
    for change in changes:
        equal = {_place(one) for one in tensors if one.shape == change.old.shape and (one.cpu() == change.old).all()}
        places = equal & {_place(change.live)} or equal
        if not places:
            raise HProfileError(f"{name} {_NOT_ITS_OWN}")
        if len(places) > 1:
            raise HProfileError(
                f"{name} holds some weights twice, so their place is unclear. In Python, pass the module that the agent"
                " was made of: hprofile.repair(...).save(path, like=module)."
            )
        new[places.pop()] = change.new
    replacements = {id(one): new[_place(one)].to(one).clone() for one in tensors if _place(one) in new}
    return copy.deepcopy(state, replacements)
