"""`hprofile init` writes a config to start from."""

from pathlib import Path

from hprofile.errors import HProfileError


def init(path: str = "config.yaml") -> str:
    """Write the starter config, and say how to go on."""
    file = Path(path).expanduser()
    file = file / "config.yaml" if file.is_dir() or not file.suffix else file
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as new:
            new.write(Path(__file__).with_name("starter.yaml").read_bytes())
    except FileExistsError as error:
        raise HProfileError(f"{error.filename} exists already. Name another file: hprofile init other.yaml") from None
    except OSError as error:
        raise HProfileError(f"cannot write {file}: {error.strerror}.") from error
    return f"Wrote {file}. Next: hprofile run" + f" --configfile {file}" * (file != Path("config.yaml"))
