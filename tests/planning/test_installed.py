import json
from types import ModuleType

import pytest

from simulation_infrastructure.planning.installed import is_editable_module, is_user_module


def module_in(folder, name):
    module = ModuleType(name)
    module.__file__ = str(folder / f"{name.replace('.', '/')}.py")
    return module


@pytest.fixture
def record(tmp_path, monkeypatch):
    (folder := tmp_path / "site" / "shelf-1.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(folder.parent)
    return folder


def test_what_an_installer_put_in_a_folder_is_a_library_and_its_neighbours_are_not(record):
    (record / "RECORD").write_text("shelf/models.py,,\n")
    assert not is_editable_module(module_in(record.parent, "shelf.models"))
    assert is_user_module(module_in(record.parent, "mine.models"))


def test_a_bare_copy_of_a_known_library_is_a_library(tmp_path):
    assert not is_editable_module(module_in(tmp_path, "imblearn.pipeline"))
    assert is_user_module(module_in(tmp_path, "xgboost"))


def test_an_editable_project_is_hashed_and_is_the_users_if_they_work_in_it(
    record, tmp_path, monkeypatch
):
    (project := tmp_path / "project").mkdir()
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    module = module_in(project / "src", "shelf.models")
    assert is_editable_module(module)
    assert not is_user_module(module)
    monkeypatch.chdir(project)
    assert is_user_module(module)
