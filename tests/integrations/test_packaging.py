"""A wheel, an sdist and a git URL, each installed into a new environment and run as a user would."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Without a way to the sources, or to the repository that holds them.
ENVIRON = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}
# Root may write anywhere, unless it gives that right up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 and shutil.which("setpriv") else []


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=ENVIRON, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree as it is now, without what git ignores."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*settings, "commit", "--no-verify", "--message", "Snapshot"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def targets(source, tmp_path_factory):
    """What to give pip."""
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", dist, source)
    return {"wheel": next(dist.glob("*.whl")), "sdist": next(dist.glob("*.tar.gz")), "git": f"git+{source.as_uri()}"}


@pytest.fixture(scope="module")
def dependencies(tmp_path_factory):
    """Links to the declared dependencies and theirs, and to nothing else. Installing torch anew takes minutes."""
    folder, seen = tmp_path_factory.mktemp("dependencies"), set()
    wanted = [Requirement(line) for line in PROJECT["dependencies"]]
    while wanted:
        requirement = wanted.pop()
        if (key := (requirement.name, *sorted(requirement.extras))) in seen:
            continue
        seen.add(key)
        found = metadata.distribution(requirement.name)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (folder / top).is_symlink():
                (folder / top).symlink_to(found.locate_file(top))
        for needed in map(Requirement, found.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": name}) for name in ("", *requirement.extras)):
                wanted.append(needed)
    return folder


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def installed(request, targets, dependencies, tmp_path_factory):
    """A new environment that holds the package, and is read-only."""
    home = tmp_path_factory.mktemp(request.param)
    venv.create(home, symlinks=True)
    (packages_of(home) / "dependencies.pth").write_text(f"{dependencies}\n")
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
    run(*pip, "install", "--constraint", ROOT / "constraints.txt", targets[request.param])
    run("chmod", "-R", "a-w", home)
    yield home
    run("chmod", "-R", "u+w", home)


def packages_of(home):
    return Path(sysconfig.get_path("purelib", "venv", {"base": home}))


def test_every_file_of_the_packages_is_installed_and_no_other_name_is_taken(installed, source):
    packages = packages_of(installed)
    for folder, place in {
        "sorry_env": "sorry_env",
        "agents": "sorry_agents",
        "configs": "sorry_agents/configs",
    }.items():
        assert files_in(source / folder) - files_in(packages / place) == set()
    assert (packages / "sorry_env" / "py.typed").exists()
    assert (packages / "sorry_agents" / "py.typed").exists()
    names = {"dependencies.pth", "sorry_agents", "sorry_env", f"sorry_env-{PROJECT['version']}.dist-info"}
    assert {path.name for path in packages.iterdir()} == names


def test_version_and_help(installed, tmp_path):
    sorry = installed / "bin" / "sorry"
    assert run(sorry, "--version", cwd=tmp_path) == f"sorry-env {PROJECT['version']}\n"
    assert "examples:\n  sorry train quick" in run(sorry, "--help", cwd=tmp_path)


def test_it_trains_and_plays_in_a_project_with_its_own_agents_and_configs(installed, tmp_path):
    for name in ("agents", "configs"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise RuntimeError('the wrong package was imported')")
    (tmp_path / "configs" / "quick.toml").write_text("the wrong recipe")
    before, sorry = files_in(installed), [*UNPRIVILEGED, installed / "bin" / "sorry"]

    run(*sorry, "train", "quick", "steps=1", "evaluation.games=100", "evaluation.final_games=100", cwd=tmp_path)
    assert (tmp_path / "runs" / "quick" / "best.safetensors").exists()
    result = json.loads(run(*sorry, "arena", "expert", "greedy", "--games", "1000", "--json", cwd=tmp_path))
    assert result["agents"][0]["low"] > result["par"]
    # Unlike the command, a script has its own folder first on the path.
    script = "import gymnasium, sorry_env; gymnasium.make('sorry/classic-v0').reset(); print(sorry_env.__file__)"
    assert str(installed) in run(installed / "bin" / "python", "-c", script, cwd=tmp_path)
    assert files_in(installed) == before


def test_the_sdist_has_the_docs_and_examples(targets, source):
    listed = {line.partition("/")[2] for line in run("tar", "-tzf", targets["sdist"]).splitlines()}
    assert {f"{name}/{path}" for name in ("docs", "examples") for path in files_in(source / name)} <= listed
