import sys

import henad.builtin


def test_a_new_file_is_offered_after_the_ten_and_imported_only_when_asked_for(tmp_path, monkeypatch):
    before = list(henad.built_in_models())
    (tmp_path / "a_mild.py").write_text("from henad.builtin.sir import Sir\nclass Mild(Sir):\n    id = 'a_mild'\n")
    monkeypatch.setattr(henad.builtin, "__path__", [*henad.builtin.__path__, str(tmp_path)])
    models = henad.built_in_models()
    assert (list(models), "henad.builtin.a_mild" in sys.modules) == ([*before, "a_mild"], False)
    assert [model.schema().id for model in models.values()] == list(models)
    assert (before[0], before[9]) == ("sir", "gpu_ants")
