import pytest

from gate.errors import InputError
from gate.github.inputs import Inputs
from tests.github.runner import ACTION


def test_empty_inputs_mean_the_defaults_that_action_yml_declares():
    declared = {
        f"INPUT_{name.upper()}": input_.get("default", "")
        for name, input_ in ACTION["inputs"].items()
        if name != "github-token"
    }

    assert Inputs.read(declared) == Inputs.read(dict.fromkeys(declared, "")) == Inputs.read({})


@pytest.mark.parametrize("variable", ["INPUT_GITHUB-TOKEN", "INPUT_GITHUB_TOKEN"])
def test_the_token_is_read_under_either_spelling_and_never_shown(variable):
    inputs = Inputs.read({variable: "ghs_secret\n"})

    assert inputs.token == "ghs_secret"
    assert "ghs_secret" not in repr(inputs)


def test_a_switch_is_read_in_any_case():
    assert not Inputs.read({"INPUT_COMMENT": "False"}).comment


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("INPUT_RUNTIME", "dokcer", '"runtime" cannot be "dokcer". Did you mean "docker"'),
        ("INPUT_STATUS", "no", '"status" cannot be "no". Choose from: false, true'),
    ],
)
def test_an_unknown_value_is_an_error_that_offers_the_known_ones(variable, value, message):
    with pytest.raises(InputError, match=message):
        Inputs.read({variable: value})


def test_a_malformed_token_is_refused_without_being_repeated():
    with pytest.raises(InputError, match="github-token") as raised:
        Inputs.read({"INPUT_GITHUB-TOKEN": "ghs_first\nghs_second"})

    assert "ghs_" not in str(raised.value)


@pytest.mark.parametrize("name", ["../up", "a/b", "a b", "a-->", ".git", "a\nb", "x" * 51])
def test_a_name_that_is_unfit_for_a_path_or_a_marker_is_refused(name):
    with pytest.raises(InputError, match='"name" cannot be'):
        Inputs.read({"INPUT_NAME": name})


@pytest.mark.parametrize(("given", "report"), [("True", "reports/os-3.5"), ("false", None), ("Saved", "Saved")])
def test_publish_is_a_path_or_a_switch_for_the_gates_own_folder(given, report):
    assert Inputs.read({"INPUT_PUBLISH": given, "INPUT_OUT": "reports", "INPUT_NAME": "os-3.5"}).publish == report
