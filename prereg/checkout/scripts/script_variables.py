"""The environment variables of a study's command: the ordinary ones, and those that it names."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from prereg.checkout.scripts.stand_ins import StandIns
from prereg.collection.seeds import SEED_VARIABLE
from prereg.git import process
from prereg.model.study_file import StudyFile

# Each says where something is, or how text is shown. None makes a program load further code.
_ORDINARY = {
    "any system": "PATH HOME USER LOGNAME TERM NO_COLOR TMPDIR TEMP TMP",
    "folders": "XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR",
    "locale": "LANG LANGUAGE TZ LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC "
    "LC_TIME",
    "network": "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE "
    "SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE",
    "Windows": "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERNAME USERPROFILE HOMEDRIVE "
    "HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) "
    "PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS",
    "clusters": "LD_LIBRARY_PATH DYLD_LIBRARY_PATH CUDA_VISIBLE_DEVICES OMP_NUM_THREADS",
    "Python": "VIRTUAL_ENV PYTHONHOME PYTHONUTF8 PYENV_ROOT PYENV_VERSION UV_PROJECT_ENVIRONMENT "
    "UV_CACHE_DIR UV_PYTHON_INSTALL_DIR UV_PYTHON_DOWNLOADS UV_OFFLINE",
    "conda": "CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_EXE MAMBA_ROOT_PREFIX",
    "R": "R_HOME R_LIBS R_LIBS_USER R_LIBS_SITE RENV_PATHS_ROOT RENV_PATHS_CACHE RSTUDIO_PANDOC "
    "JAVA_HOME",
    "prereg.require()": "PREREG_HOME PREREG_OFFLINE PREREG_EXTERNAL GIT_EXEC_PATH",
}
# Through these a CI job tells git to trust the checkout, which `prereg.require()` reads.
_GIT_SETTINGS = "GIT_CONFIG_"

_PYTHON_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
# These hold folders in which programs look for code.
_SEARCH_PATHS = (
    *_PYTHON_ENVIRONMENTS,
    *("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"),
)


def variables_for(
    study: StudyFile, stand_ins: StandIns, out: Path, seed: str = ""
) -> dict[str, str]:
    """Return the command's variables, once all that they lead to is in the scratch folder."""
    variables = _inherited(study)
    for name in ("PATH", *_PYTHON_ENVIRONMENTS):
        for entry in variables.get(name, "").split(os.pathsep):
            stand_ins.add_around(entry)
    for name in variables.keys() & _SEARCH_PATHS:
        folders = variables[name].split(os.pathsep)
        variables[name] = os.pathsep.join(map(stand_ins.redirected, folders))

    folder = stand_ins.copy / study.folder
    own = {
        "PREREG_OUT": str(out),
        "PREREG_REPO": str(stand_ins.checkout),
        "PREREG_STUDY": study.id,
        "PWD": str(folder),
        "PYTHONPATH": _behind_import_guard(variables.get("PYTHONPATH", ""), stand_ins),
    }
    variables.pop(SEED_VARIABLE, None)  # Only the ledger may choose it, whatever `env` lists.
    if seed:
        own[SEED_VARIABLE] = seed
    return _defaults(stand_ins, folder, variables) | variables | own


def _inherited(study: StudyFile) -> dict[str, str]:
    """Return those of the user's variables that the command may see."""
    allowed = set(study.env)
    if os.name == "nt":  # There Python spells every name in capitals.
        allowed = {name.upper() for name in allowed}
    for names in _ORDINARY.values():
        allowed.update(names.split())

    inherited = {}
    for name, value in process.environment().items():
        if name in allowed or name.startswith(_GIT_SETTINGS):
            inherited[name] = value
    return inherited


def _defaults(stand_ins: StandIns, folder: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """Return the settings that switch off personal start-up files and automatic installs."""
    defaults = {
        # R then reads these in its working folder only, and never those in the home folder.
        "R_PROFILE_USER": ".Rprofile",
        "R_ENVIRON_USER": ".Renviron",
        "IPYTHONDIR": str(stand_ins.scratch / "ipython"),  # A notebook runs its start-up files.
        "PYTHONHASHSEED": "0",  # Otherwise the order of a set differs from run to run.
        "PYTHONUNBUFFERED": "1",
        "PIP_REQUIRE_VIRTUALENV": "true",  # Only a virtual environment always has a stand-in.
    }
    # Where nothing is installed yet, these tools must be free to build an environment in the copy.
    for project in (folder, *folder.parents):
        if not project.is_relative_to(stand_ins.copy):
            break
        if (project / inherited.get("UV_PROJECT_ENVIRONMENT", ".venv") / "pyvenv.cfg").is_file():
            defaults["UV_NO_SYNC"] = "1"
        if (project / ".pixi" / "envs").is_dir():
            defaults["PIXI_NO_INSTALL"] = "true"
            defaults["PIXI_FROZEN"] = "true"
    return defaults


def _behind_import_guard(python_path: str, stand_ins: StandIns) -> str:
    """Set up the import guard, and return a PYTHONPATH that begins with it."""
    folder = stand_ins.scratch / "guard"
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("import_guard.py"), folder / "sitecustomize.py")
    settings = {
        "checkout": str(stand_ins.checkout),
        "copy": str(stand_ins.copy),
        "allowed": [str(path) for path in (stand_ins.scratch, *stand_ins.installed)],
    }
    (folder / "guard.json").write_text(json.dumps(settings), encoding="utf-8")
    return f"{folder}{os.pathsep}{python_path}" if python_path else str(folder)
