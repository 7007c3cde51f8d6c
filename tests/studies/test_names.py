import pytest
import sklearn.ensemble

import imbsim
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.studies.entries import Entries
from simulation_infrastructure.studies.study_file import plug_in_recipe


@pytest.mark.parametrize("name", ["SMOTE+Recalibrate", "Boosting+SMOTE+TIR", "Forest+RUS"])
def test_a_name_with_a_plus_is_refused_with_the_python_for_it(name, tmp_path):
    with pytest.raises(imbsim.InputError, match="cannot be given as a name here") as refusal:
        imbsim.run(imbsim.GaussianDGP, name)
    code = str(refusal.value).partition("Write ")[2].removesuffix(" instead.")
    written = eval(code, {"imbsim": imbsim, "sklearn": sklearn})
    (in_a_file,) = Entries(tmp_path, {}).of_type(name)
    assert identity(make_recipe(written)) == identity(in_a_file.recipe)


def test_check_says_how_to_give_a_base():
    params = 'base = { type = "SMOTE" }'
    with pytest.raises(imbsim.InputError, match=f"Give 'TIR', and add {params}"):
        plug_in_recipe("SMOTE+TIR", "")
    assert plug_in_recipe("TIR", params).params["base"].kind is imbsim.SMOTE
