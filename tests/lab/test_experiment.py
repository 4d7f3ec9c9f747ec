import pytest

from mrfstudio import SettingError
from mrfstudio.lab.experiment import Figure, Handout
from mrfstudio.lab.inverse_cdf import InverseCdf

FORMAT_1 = """{"format": 1, "page": "inverse-cdf", "hide_exact": true,
"settings": {"seed": 7, "formula": "2x", "low": 0.0, "high": 1.0, "draws": 3, "u": 0.25}}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_format_1_opens(encoding):
    handout = Handout.from_json(FORMAT_1.encode(encoding))
    assert (handout.page, handout.hide_exact) == (InverseCdf.page, True)
    assert InverseCdf(**handout.settings).run().figures()[1].estimate == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 2}', "newer"), ("[1]", "not a saved"), ("{", "JSON"), (b"\x89PNG", "JSON")],
)
def test_other_files_are_refused(text, cause):
    with pytest.raises(SettingError, match=cause):
        Handout.from_json(text)


def test_an_estimate_ends_where_its_error_does():
    assert Figure("", -4.6, error=0.0961).estimate_text == "−4.600 ± 0.096"
    assert Figure("", 1.0544e-6, error=4.7e-8).estimate_text == "1.054e−6 ± 4.7e−8"
