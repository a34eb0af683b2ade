"""From a model's name to a GGUF file on this machine: found, or downloaded and converted once."""

import glob
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tooltrial.system.errors import InputError, RunError, describe
from tooltrial.system.paths import cache_dir, replacing
from tooltrial.system.terminal import one_line

_REPOSITORY = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(:(?P<choice>.+))?")
_PART = re.compile(r"-(\d{5})-of-\d{5}\.gguf$")
_PREFERRED_QUANTIZATIONS = ("q8_0", "q6_k", "q5_k_m", "q4_k_m", "q4_0")
_TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja"]


def find_weights(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return _checked_gguf(path)
    if path.is_dir():
        return _from_folder(path)
    match = _REPOSITORY.fullmatch(name)
    if match is None or match["repository"].endswith(".gguf"):
        raise InputError(f"The local model '{name}' is no file, no folder and no OWNER/NAME of a Hugging Face model.")
    return _from_hub(name, match["repository"], match["choice"])


def choose_gguf(files: list[str], choice: str | None, source: str) -> list[str]:
    """The file that `choice` names, by name or by quantization, and then its further parts."""
    models = [file for file in sorted(files) if file.endswith(".gguf") and "mmproj" not in file.lower()]
    firsts = [file for file in models if not (part := _PART.search(file)) or int(part[1]) == 1]
    for wanted in [choice] if choice else _PREFERRED_QUANTIZATIONS:
        pattern = re.compile(rf"(?i)(^|[-_./]){re.escape(wanted)}(-\d{{5}}-of-\d{{5}})?(\.gguf)?$")
        if fitting := [file for file in firsts if pattern.search(file)]:
            first = min(fitting, key=len)
            break
    else:
        if choice or len(firsts) != 1:
            problem = f"has no GGUF file that fits '{choice}'" if choice else "has several GGUF files, so name one"
            raise InputError(f"{source} {problem}; it has: {one_line(', '.join(firsts), 400) or 'none'}.")
        first = firsts[0]
    return [file for file in models if _PART.sub("", file) == _PART.sub("", first)]


def _checked_gguf(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if magic != b"GGUF":
        raise InputError(f"{path} is not a GGUF file; for safetensors weights, name their folder.")
    return path


def _from_folder(folder: Path) -> Path:
    if ggufs := [file.name for file in folder.glob("*.gguf")]:
        return _checked_gguf(folder / choose_gguf(ggufs, None, str(folder))[0])
    weights = sorted(folder.glob("model*.safetensors"))
    if not weights:
        raise InputError(f"{folder} holds neither a GGUF file nor model*.safetensors.")
    sources = [file for file in [*weights, *map(folder.joinpath, ["config.json", *_TOKENIZER_FILES])] if file.exists()]
    state = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in sources]
    target = _entry(folder.resolve().name, repr(state)) / "Q8_0.gguf"
    with _alone_in(target.parent):
        if not target.exists():
            _convert(str(folder), folder, target)
    return target


def _from_hub(name: str, repository: str, choice: str | None) -> Path:
    """What was fetched once is used for ever, with no network: a benchmark's model must not change unasked."""
    entry = _entry(name, name)
    converted, pointer = entry / "Q8_0.gguf", entry / "downloaded"
    with _alone_in(entry):
        if converted.exists():
            return converted
        if pointer.exists() and (downloaded := Path(pointer.read_text())).exists():
            return downloaded
        with _hub_errors(repository):
            revision, files = _list_repository(repository)
            if choice or not any(re.fullmatch(r"model.*\.safetensors", file) for file in files):
                downloaded = _download_gguf(repository, revision, files, choice)
                with replacing(pointer) as scratch:
                    scratch.write_text(str(downloaded))
                return downloaded
            folder = _download_safetensors(repository, revision)
        _convert(repository, folder, converted)
        return converted


def _list_repository(repository: str) -> tuple[str, list[str]]:
    from huggingface_hub import model_info, snapshot_download

    try:
        info = model_info(repository, timeout=30)
    except Exception as error:
        # Another program may have downloaded it already.
        try:
            folder = Path(snapshot_download(repository, local_files_only=True))
        except FileNotFoundError:
            raise error from None
        return folder.name, [str(file.relative_to(folder)) for file in folder.rglob("*")]
    return info.sha or "main", [file.rfilename for file in info.siblings or []]


def _download(repository: str, revision: str, patterns: list[str]) -> Path:
    """The hub's client draws the progress bar, and keeps an unfinished file out of its cache."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(repository, revision=revision, allow_patterns=patterns))


def _download_gguf(repository: str, revision: str, files: list[str], choice: str | None) -> Path:
    if not any(file.endswith(".gguf") for file in files):
        raise InputError(f"{repository} has no GGUF file{'' if choice else ' and no model*.safetensors'}.")
    parts = choose_gguf(files, choice, repository)
    return _checked_gguf(_download(repository, revision, [glob.escape(part) for part in parts]) / parts[0])


def _download_safetensors(repository: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download

    from tooltrial.models.local.convert import architecture_of

    config = Path(hf_hub_download(repository, "config.json", revision=revision))
    with _conversion_errors(repository):
        architecture_of(json.loads(config.read_bytes()))
    return _download(repository, revision, ["model*.safetensors", "config.json", *_TOKENIZER_FILES])


def _convert(source: str, folder: Path, target: Path) -> None:
    from tooltrial.models.local.convert import convert

    for leftover in target.parent.glob(".*.part"):  # of a process that was killed; we hold the lock
        leftover.unlink()
    with _conversion_errors(source), replacing(target) as scratch:
        convert(folder, scratch)


def _entry(label: str, identity: str) -> Path:
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return cache_dir("models", re.sub(r"[^\w.-]+", "--", label)[:100] + "-" + digest)


@contextmanager
def _alone_in(entry: Path) -> Iterator[None]:
    lock = FileLock(entry / "lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        print("Waiting for another process that is preparing the same model.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, HFValidationError

    try:
        yield
    except InputError:
        raise
    except GatedRepoError:
        raise InputError(f"{repository} is gated: accept its terms on Hugging Face and set HF_TOKEN.") from None
    except Exception as error:
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
        if refused or isinstance(error, HFValidationError):
            raise InputError(
                f"No file or folder is named '{repository}', and Hugging Face offers no such model "
                "(a private one needs HF_TOKEN)."
            ) from None
        raise RunError(f"Could not download {repository}: {one_line(describe(error), 200)}") from error


@contextmanager
def _conversion_errors(source: str) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot convert {source}, as {error}; use a GGUF build of it.") from None
    except (FileNotFoundError, LookupError, ValueError, TypeError, AttributeError, SafetensorError) as error:
        raise InputError(f"Cannot convert {source}, as a file is missing or damaged ({describe(error)}).") from None
    except OSError as error:
        raise RunError(f"Could not write the converted {source}: {describe(error)}") from error
