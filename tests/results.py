"""Reading a result in a test."""


def rules_at(result, level):
    assert result.error is None, result.error
    return {finding.rule for finding in result.findings if finding.level == level}


def message_of(result, rule):
    return " ".join(finding.message for finding in result.findings if finding.rule == rule)


def rankings(result, side):
    assert result.measured, result.error
    return {query.id: getattr(query, side).ids for query in result.queries}


def assert_error(result, *phrases):
    assert (result.verdict, result.exit_code, result.measured) == ("error", 2, False)
    assert "has a bug" not in result.error
    for phrase in phrases:
        assert phrase in result.error, result.error
