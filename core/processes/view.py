"""The files that an isolated process sees. What is not listed here is not there."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from core.config import Config
from core.config.isolation import Paths
from core.errors import Refusal
from core.processes.homes import operator_home, prepare_home
from core.processes.installations import named_file
from core.processes.launch import Launch, Mount, Workspace
from core.processes.untrusted import UntrustedFolder

BORROWED_OBJECTS = Path("/run/threadhand/objects")
"""Where the shared history's objects appear, for the private git folder to borrow."""
BORROWED_MODULES = BORROWED_OBJECTS.with_name("modules")
_SYSTEM_KEYS = ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "threadhand")
_CROWDED = (".ssh", ".config", ".cache", ".local/share", ".local/state", "share", "ssl")
"""Under HOME. No folder that holds one of these is taken for a program's installation."""
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")


def private_git_dir(git_dir: Path) -> Path:
    """The agent's own git folder. It lies in the worktree's git data, so it goes with that."""
    return git_dir / "threadhand-private"


def common_dir(git_dir: Path) -> Path:
    pointer = git_dir / "commondir"
    return (git_dir / _read_path(pointer)).resolve() if pointer.exists() else git_dir


def history_dir(git_dir: Path) -> Path:
    return common_dir(git_dir) / "threadhand" / "history"


def lent_large_files(git_dir: Path) -> Path:
    return git_dir / "threadhand-large-files"


def git_dir_of(path: Path) -> Path:
    """A configured repository's git folder, found without git since every turn waits for this."""
    pointer = path / ".git"
    if pointer.is_file():
        return (path / _read_path(pointer).removeprefix("gitdir: ")).resolve()
    return (pointer if pointer.exists() else path).resolve()


def shared_git_dir_of(path: Path) -> Path:
    """The one that holds its objects and its worktrees' data. It need not lie within `path`."""
    return common_dir(git_dir_of(path))


def _read_path(file: Path) -> str:
    return file.read_text(errors="surrogateescape").rstrip("\r\n")


def submodule_stores(git_dir: Path) -> dict[Path, Path]:
    """The git folders of the main checkout's submodules, by their paths under `modules`."""
    root, found = common_dir(git_dir) / "modules", {}
    for parent, folders, files in os.walk(root):
        if "HEAD" in files and "objects" in folders:
            found[Path(parent).relative_to(root)] = Path(parent)
            folders[:] = {"modules"} & set(folders)
    return found


def inside_env(launch: Launch) -> dict[str, str]:
    """State goes under the private HOME. Without optional locks, `git status` writes nothing."""
    env = {name: value for name, value in launch.env.items() if not name.startswith("XDG_")}
    return env | {"HOME": str(operator_home(launch)), "TMPDIR": "/tmp", "GIT_OPTIONAL_LOCKS": "0"}


def prepare_view(
    config: Config,
    extra: Paths,
    launch: Launch,
    system: Sequence[Path] = (),
    programs: Iterable[Path] = (),
) -> list[Mount]:
    """Outer mounts come before those within them."""
    workspace, home = launch.workspace, operator_home(launch)
    secret = [config.data_dir, *config.sources]
    repos = [repo.path for repo in config.repos.values()]
    hidden = [*secret, config.worktree_root, *repos, *map(shared_git_dir_of, repos)]
    crowded = [*hidden, Path("/tmp"), Path("/run")]
    crowded += [
        each / name for each in {home.resolve(), Path.home().resolve()} for name in _CROWDED
    ]
    guessed = [
        path
        for path in {*programs, *_named_files(launch)}
        if not any(path.is_relative_to(up) for up in (str(workspace.folder), "/dev", "/proc"))
        and path.exists()
        and not _holds(path.resolve(), crowded)
    ]
    given = list(launch.readable)
    if launch.kind == "agent":
        given.append(config.data_dir / "mcp" / workspace.conversation_id)
        given[-1].mkdir(mode=0o700, parents=True, exist_ok=True)
    named = [path for path in extra.read if not any(map(path.is_relative_to, secret))]
    writable = [path for path in (workspace.folder, *extra.write) if path.exists()]
    for path in writable:
        _refuse_if_it_holds(path, secret)
    mounts = [
        *_read_only([*system, *guessed, *named, *given], {*hidden, home}),
        *prepare_home(config, launch),
        *(Mount(path, path, writable=True) for path in writable),
        *_git_mounts(config, workspace),
    ]
    mounts += _masks(mounts, [*hidden, *(Path("/etc", name) for name in _SYSTEM_KEYS)])
    mounts = sorted({m.target: m for m in mounts}.values(), key=lambda m: len(m.target.parts))
    _make_mount_points(mounts)
    return mounts


def _holds(folder: Path, paths: Iterable[Path]) -> bool:
    prefix = os.path.join(folder, "")
    return any(f"{path}/".startswith(prefix) for path in paths)


def _named_files(launch: Launch) -> Iterator[Path]:
    """A shell command is a person's or an agent's text, so it names nothing."""
    commands = (launch.command, *launch.workspace.servers) if launch.kind != "shell" else ()
    words = [word for command in commands for word in command[1:]]
    words += [word.partition("=")[2] for word in words]
    for word in (*words, *(launch.env.get(name, "") for name in _CERTIFICATES)):
        if os.path.isabs(word) and os.path.exists(word):
            yield from named_file(Path(word))


def _refuse_if_it_holds(folder: Path, secret: list[Path]) -> None:
    """A mask would not last there: the process could rename a folder above it."""
    for path in secret:
        if path.is_relative_to(folder):
            raise Refusal(
                f"`{folder}` would be writable, and the bot's own `{path}` lies in it, so nothing"
                " was started.",
                fix="Use a worktree, or have an admin move the config and data out of that folder.",
            )


def _read_only(paths: list[Path], covers: set[Path]) -> Iterator[Mount]:
    """Each appears under its real path too, since a link may lead there.

    One within another needs no mount, unless something that `covers` it lies between.
    """
    sources = {path: path.resolve() for path in paths if path.exists()}
    sources |= {real: real for real in sources.values()}
    for target, source in sources.items():
        outer = next((up for up in target.parents if up in sources or up in covers), None)
        if outer not in sources or target in covers:
            yield Mount(source, target)


def _git_mounts(config: Config, workspace: Workspace) -> Iterator[Mount]:
    pointer, git_dir = workspace.folder / ".git", workspace.git_dir
    is_configured = any(repo.path == workspace.folder for repo in config.repos.values())
    if is_configured and not git_dir and not pointer.exists():
        # A repository made here would have its config obeyed by the bot's git and the operator's.
        pointer.mkdir(exist_ok=True)
    if pointer.exists() and pointer != git_dir:
        yield Mount(pointer, pointer)
    if git_dir:
        yield Mount(private_git_dir(git_dir), git_dir, writable=True)
        yield from _borrowed_objects(workspace, git_dir)
        if (large := lent_large_files(git_dir)).is_dir():  # Git LFS looks beside the objects.
            yield Mount(large, BORROWED_OBJECTS.with_name("lfs") / "objects")
        for name, store in submodule_stores(git_dir).items():
            yield Mount(store / "objects", BORROWED_MODULES / name / "objects")
        if (modules := git_dir / "modules").is_dir():
            yield Mount(modules, modules)


def _borrowed_objects(workspace: Workspace, git_dir: Path) -> Iterator[Mount]:
    objects = workspace.borrowed_objects or history_dir(git_dir) / "objects"
    yield Mount(objects, BORROWED_OBJECTS)
    alternates = objects / "info" / "alternates"
    for folder in map(Path, alternates.read_text().splitlines() if alternates.exists() else []):
        if folder.is_absolute() and folder.is_dir():
            yield Mount(folder, folder)


def _masks(mounts: list[Mount], hidden: list[Path]) -> list[Mount]:
    """For what lies within something that is shown, as a config in `/etc` does."""
    shown = {mount.target for mount in mounts}
    masks = (
        Mount(None, mount.target / path.relative_to(mount.source))
        for path in hidden
        for mount in mounts
        if mount.source and _holds(mount.source, [path]) and os.path.exists(path)
    )
    return [mask for mask in masks if mask.target not in shown]


def _make_mount_points(mounts: list[Mount]) -> None:
    """In a writable folder, a link left where a mount goes would send that mount elsewhere."""
    by_target = {mount.target: mount for mount in mounts}
    for mount in mounts:
        outer = next((by_target[up] for up in mount.target.parents if up in by_target), None)
        if outer and outer.source and outer.writable and mount.source:
            name = mount.target.relative_to(outer.target)
            UntrustedFolder(outer.source).make(name, is_folder=mount.source.is_dir())
