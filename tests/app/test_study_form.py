import random

import pytest
from msgspec import inspect

from henad.app.navigation import RunToWatch
from henad.app.study.description import described
from henad.app.study.document import Document
from henad.app.study.draft import new_spec, tables_of
from henad.app.study.elements import element
from henad.app.study.fields import Fields, key_of
from henad.app.study.form import form
from henad.app.study.messages import Described, DryRun, Start
from henad.app.study.names import Names
from henad.app.study.values import alternatives, entered, shown
from henad.app.workspace import Workspace
from henad.explore.models import available_models
from henad.model.base import schema_of
from henad.plan.designs import DESIGNS
from henad.plan.distributions import FORMS
from henad.plan.plan import Plan
from henad.plan.spec import Spec, read_spec
from henad.plan.spec_tables import Value
from henad.search import METHODS
from henad.spec_types import Table
from tests.app.studying import at, find, places
from tests.support import ROOT

SPECS = ROOT / "specs"
MODELS = available_models([SPECS / "rumour.py", SPECS / "school.py"])


class Form:
    def __init__(self, text='model = "sir"\n'):
        self.document = Document(text)

    @property
    def description(self):
        order = DryRun(Start(path=str(SPECS / "a.toml"), text=self.document.text, out=""), [], self.model)
        return described(order, MODELS)

    @property
    def tree(self):
        return element("div", *form(Fields(Names(self.document, self.description), self._edit)))

    @property
    def model(self):
        return str(self.document.get(("model",)))

    def _edit(self, edit, field):
        self.document = edit(self.document)

    def do(self, label, value="", *groups):
        find(self.tree, label, *groups).action(value)
        return self

    def plan(self):
        return Plan(read_spec(SPECS / "a.toml", self.document.text)[0], schema_of(MODELS[self.model]))


@pytest.mark.parametrize("design", [name for name in DESIGNS if name != "table"])
def test_each_design_is_two_clicks_away(design):
    plan = Form().do("Add a block").do("Add a factor").do("Design", design).plan()
    assert plan.spec.block[0].design == design and plan.config_count > 2


def test_a_design_table():
    sweep = (
        Form()
        .do("Add an action")
        .do("Name", "second_wave")
        .do("Add a block")
        .do("Design", "table")
        .do("CSV file", "sir_design.csv")
    )
    assert sweep.plan().config_count == len((SPECS / "sir_design.csv").read_text().split()) - 1
    sweep.do("CSV file", "").do("or the table itself", "infection_rate\n0.1\n0.2")
    assert sweep.plan().config_count == 2


@pytest.mark.parametrize("first", METHODS)
def test_each_search_method_runs_as_it_is_chosen_after_any_other(first):
    start = Form('model = "sir"\nrun.replicates = 3\n').do("Kind of study", "search").do("Method", first).document.text
    for method in METHODS:
        assert Form(start).do("Method", method).plan().spec.search.algorithm == method


def test_a_search_and_a_sweep_keep_each_others_factors():
    study = Form().do("Add a block").do("Values", "0.1, 0.2")
    assert study.do("Kind of study", "search").plan().spec.search.space[0].values == [0.1, 0.2]
    assert study.do("Kind of study", "sweep").plan().spec.block[0].factors[0].values == [0.1, 0.2]


@pytest.mark.parametrize("name", FORMS)
def test_each_prior(name):
    study = Form().do("Add a block").do("Design", "lhs").do("Over", "distribution").do("Distribution", name)
    assert study.plan().spec.block[0].factors[0].distribution.name == name


def test_actions_changes_and_scenarios_can_be_added_and_varied():
    study = Form().do("Add an action").do("Add an action").do("Add a change", "", "Changes")
    study.do("Add a scenario").do("Add a scenario").do("Set a value", "recovery_rate", "Scenario 1")
    study.do("Recovery Rate", "0.5", "Scenario 1").do("action.seed_outbreak_2", "true", "Scenario 1")
    study.do("Add a block").do("Vary", "action.seed_outbreak").do("Values", "5, 15,")
    study.do("Add a factor").do("Vary", "change.infection_rate.times", "Factor 1")
    plan = study.plan()
    assert plan.config_count == 2 * 2 * 3
    assert (plan.spec.scenario[1].set, plan.spec.scenario[1].without) == (
        {"recovery_rate": 0.5},
        ["action.seed_outbreak_2"],
    )


def test_a_fit_becomes_an_objective():
    study = Form().do("Add a fit").do("Stat", "Infected", "Fit 0").do("File of observations", "sir_observed.csv")
    study.do("Column of ticks", "day").do("Column of values", "infected")
    study.do("Distance", "negative_binomial").do("Dispersion", "fit.k").do("Kind of study", "search")
    assert "Infected:negative_binomial" in [
        each.children[0] for each in find(study.tree, "Output", "Objective").children
    ]
    study.do("Output", "Infected:negative_binomial", "Objective").do("Add a factor").do("Vary", "fit.k", "Factor 1")
    assert study.plan().search.watched == ["Infected:negative_binomial"]


def test_a_table_goes_with_its_last_key():
    text = 'model = "sir"\n\n[run]\nsteps = 5\n'
    study = Form(text).do("When", "Infected <= 0").do("How many", "3", "Draws").do("Within ±", "2")
    assert study.do("When", "").do("How many", "", "Draws").do("Within ±", "").document.text == text


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_value_of_a_spec_is_in_a_field_and_entering_it_again_changes_nothing(path):
    study = Form(path.read_text())
    controls = {each.attributes["data-key"]: each for each in study.tree.walk() if each.action}
    for keys, value in places(study.document.tables):
        is_field = not isinstance(value, dict) and not (isinstance(value, list) and isinstance(value[0], dict))
        is_target = keys[-3:-2] in (("factors",), ("space",)) and keys[-1] in ("param", "action", "change", "levels")
        if is_field and isinstance(keys[-1], str) and keys != ("models",) and not is_target:
            if isinstance(value, list) and key_of(keys) not in controls:
                assert all("checked" in controls[key_of((*keys, item))].attributes for item in value)
            elif (control := controls[key_of(keys)]).attributes.get("type") != "checkbox":
                control.action(control.attributes["value"])
                assert study.document.text == path.read_text(), keys


def test_a_key_that_the_form_has_no_words_for_appears_under_its_own_name():
    class Settings(Table):
        cooling_rate: float = 0.9

    edits = []
    fields = Fields(Names(Document(""), Described()), lambda edit, _: edits.append(edit(Document("")).text))
    control = find(element("div", *fields.table(("search", "annealing"), Settings)), "Cooling rate")
    control.action("0.5")
    assert (control.attributes["placeholder"], edits) == ("0.9", ["[search.annealing]\ncooling_rate = 0.5\n"])


@pytest.mark.parametrize("seed", range(2))
def test_no_run_of_clicks_and_keys_breaks_the_form(seed):
    chance = random.Random(seed)
    study = Form(chance.choice(sorted(SPECS.glob("sir*.toml"))).read_text())
    for _ in range(40):
        controls = [each for each in study.tree.walk() if each.action and each.attributes["data-key"] != "('model',)"]
        control = chance.choice([each for each in controls if each.tag != "input" or chance.random() < 0.3])
        values = [each.attributes["value"] for each in control.children if control.tag == "select"]
        control.action(chance.choice(values or ["", "true", "2", "0.5, x", '"', "2020-01-01", "nan", "\\ <b>"]))
        keys = [each.attributes["data-key"] for each in study.tree.walk() if each.action]
        assert len(keys) == len(set(keys))


@pytest.mark.parametrize("name", ["sir_search_pse", "school_scenarios"])
def test_a_spec_of_the_wrong_shape_still_has_a_form(name):
    study = Form((SPECS / f"{name}.toml").read_text())
    description, text = study.description, study.document.text
    for keys, _ in list(places(study.document.tables))[1:]:
        for wrong in (3, [[1]], {"a": [{}]}):
            document = Document(text)
            at(document.tables, keys[:-1])[keys[-1]] = wrong
            assert find(element("div", *form(Fields(Names(document, description), None))), "Steps")


@pytest.mark.parametrize(
    ("text", "value"),
    [(".5", 0.5), ("1e3", 1000.0), ("007", 7), ("1,5", "1,5"), (str(2**63), str(2**63)), (" true ", True), ("", None)],
)
def test_what_is_typed(text, value):
    assert repr(entered(text, alternatives(inspect.type_info(Value)))) == repr(value)


def test_names_in_a_list_stay_names():
    values = ["a, b", "1.0", 'say "hi"', 2]
    assert entered(shown(values), alternatives(inspect.type_info(list[Value])), ["1.0"]) == values


def test_a_watched_run_becomes_a_spec(tmp_path):
    changes = [{"param": "infection_rate", "value": value, "tick": tick} for value, tick in ((0.2, 5), (0.4, 300))]
    options = {"seed": 1, "actions": [("seed_outbreak", 3), ("seed_outbreak", 9)], "changes": changes}
    run = RunToWatch(MODELS["sir"], params={"grid_width": "16", "recovery_rate": 0.25}, options=options)
    plan = Plan(Spec.from_toml(new_spec(Workspace(tmp_path), "sir", [], tables_of(run))[1]), schema_of(run.model))
    assert plan.spec.set == {"grid_width": 16, "recovery_rate": 0.25}
    assert [each.tick for each in (*plan.spec.action, *plan.spec.change)] == [3, 9, 5, 300]
