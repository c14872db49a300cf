"""docs/api.md says all that the headers say."""

import re

import pytest

from scripts.api_reference import PAGE, public_headers, reference
from tests.support.manual import blocks, prose

HEADER = """/* A header.
 *
 * - One rule,
 *   wrapped.
 * - See hearth_second. */
#ifdef __cplusplus
extern "C" {
#endif

/* ---- Part ---- */

%s

#ifdef __cplusplus
}
#endif
"""


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(public_headers()), "run python3 scripts/api_reference.py"


def words(text):
    return set(re.findall(r"\w+", text))


@pytest.mark.parametrize("name", public_headers())
def test_nothing_of_a_header_is_lost(name):
    header, page = public_headers()[name], PAGE.read_text(encoding="utf-8")
    body = header.partition('extern "C" {\n#endif')[2].rpartition("#ifdef __cplusplus")[0]
    code = " ".join("".join(block.text for block in blocks("docs/api.md")).split())
    for declaration in re.findall(r"^HEARTH_API ([^;]*;)", body, re.MULTILINE):
        assert " ".join(declaration.split()) in code
        assert re.search(r"(\w+)\(", declaration)[1] in words(" ".join(re.findall(r"^#### .*", page, re.MULTILINE)))
    assert words(body) - {"HEARTH_API"} <= words(page)


def test_a_comment_goes_with_what_it_tells_of():
    declarations = """/* Gives a * b, as "a_b" says. */
HEARTH_API int hearth_first(int a,
                            int b);
HEARTH_API void hearth_second(void);
/* These two are alike. */
HEARTH_API void hearth_third(void);
HEARTH_API void hearth_fourth(void);"""
    page = reference({"a.h": HEADER % declarations})
    assert "- One rule, wrapped.\n- See [`hearth_second`](#hearth_second).\n" in page
    assert "int hearth_first(int a,\n                 int b);\n" in page
    assert [line for line in prose(page).partition("### Part")[2].splitlines() if line] == [
        "#### hearth_first",
        'Gives a \\* b, as "a_b" says.',
        "#### hearth_second",
        "#### hearth_third, hearth_fourth",
        "These two are alike.",
    ]


def test_a_line_that_it_cannot_read_is_named():
    with pytest.raises(ValueError, match="cannot read the line: #if ODD"):
        reference({"a.h": HEADER % "#if ODD"})
