import pytest

from sarship import SarshipError
from sarship.settings import flatten, override
from sarship.training.recipe import Recipe


def test_typed_text_becomes_each_settings_own_type():
    recipe = override(Recipe(), {"rate": "1e-3", "int8": "False", "windows.sides": "[64, 128]", "optimiser": "SGD"})
    assert (recipe.rate, recipe.int8, recipe.windows.sides, recipe.optimiser) == (0.001, False, (64, 128), "sgd")
    assert override(Recipe(), flatten(recipe)) == recipe
    assert override(Recipe(), {"windows.sides": 128}).windows.sides == (128,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rates": 1}, "Did you mean rate"),
        ({"rate": "0,001"}, "rate cannot be '0,001'"),
        ({"rate": "nan"}, "rate must be over 0"),
        ({"optimiser": "lion"}, "muon or adamw or sgd"),
        ({"windows.sides": "100"}, "multiples of 32"),
        ({"windows.zoom": "1"}, "windows.zoom cannot be"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(SarshipError, match=message):
        override(Recipe(), change)
