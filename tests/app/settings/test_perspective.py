import pytest

from vitrine.settings.perspective import check_perspective


@pytest.mark.parametrize(
    ("stack", "cause"),
    [
        ("spring,raw", "cannot hold raw"),
        ("published,spring", "last layer"),
        ("spring,draft", "did you mean drafts"),
        ("spring, drafts", "no spaces"),
        ("spring,", "no spaces"),
    ],
)
def test_a_stack_that_would_not_show_what_it_says_is_refused(stack, cause):
    with pytest.raises(ValueError, match=cause):
        check_perspective(stack)
