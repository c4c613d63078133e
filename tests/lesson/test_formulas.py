import pytest

from imgsvd.lesson.formulas import with_mathml


@pytest.mark.parametrize(
    ("source", "mathml"),
    [
        ("14η > 0", "<mn>14</mn><mi>η</mi><mo>&gt;</mo><mn>0</mn>"),
        ("A_k", "<msub><mi>A</mi><mi>k</mi></msub>"),
        ("v_i^T", '<msubsup class="v"><mi>v</mi><mi>i</mi><mi mathvariant="normal">T</mi></msubsup>'),
        ("∑_{ij}", "<munder><mo>∑</mo><mrow><mi>i</mi><mi>j</mi></mrow></munder>"),
        (r"\frac{4}{\sqrt3}", "<mfrac><mrow><mn>4</mn></mrow><mrow><msqrt><mn>3</mn></msqrt></mrow></mfrac>"),
    ],
)
def test_a_formula_becomes_mathml(source, mathml):
    assert with_mathml(f"<p>${source}$ is</p>") == f"<p><math>{mathml}</math> is</p>"
    assert with_mathml(f"$${source}$$") == f'<math display="block">{mathml}</math>'


def test_a_formula_is_tied_to_its_full_stop():
    assert with_mathml("Call it $A$. So") == 'Call it <span class="tied"><math><mi>A</mi></math>.</span> So'
