from tagger.core.terminal import escape_controls, format_table


def test_escape_controls_terminal_sequences_are_escaped():
    assert escape_controls("é\x1b[2J\n\x9b\u202e") == r"é\x1b[2J\n\x9b\u202e"


def test_format_table_wide_and_combining_characters_are_aligned():
    assert (
        format_table([("中文", 1), ("e\u0301", 20)], right_aligned=[1])
        == "中文   1\ne\u0301     20"
    )
