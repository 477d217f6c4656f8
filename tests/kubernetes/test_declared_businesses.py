"""`voxlane business apply`, which the chart runs."""

from contextlib import closing

import pytest
from voxlane.services.common.ledger import businesses
from voxlane.services.common.ledger.sqlite import SqliteLedger

KEY = "0123456789abcdef" * 2


@pytest.fixture
def apply(run_cli, tmp_path):
    def run(text, **variables):
        (tmp_path / "businesses.yaml").write_text(text, "utf-8")
        return run_cli("business", "apply", tmp_path / "businesses.yaml", "--data", tmp_path, env=variables)

    return run


@pytest.fixture
def ledger(tmp_path):
    with closing(SqliteLedger(tmp_path)) as opened:
        opened.migrate()

        def do(action, *arguments):
            with opened.write() as tx:
                return action(tx, *arguments)

        yield do


def test_terms_that_are_given_are_set_and_the_rest_are_kept(apply, ledger):
    assert apply("货运: {terms: {lanes: 3, retention_days: 7}}\nbare:").exit_code == 0
    assert apply("货运: {terms: {lanes: 5, enforced: {redact: true}}}").exit_code == 0
    freight = ledger(businesses.named, "货运")
    assert (freight.lanes, freight.retention_days, freight.enforced["redact"]) == (5, 7, True)
    assert len(ledger(businesses.every)) == 2


def test_a_first_key_that_was_revoked_does_not_come_back(apply, ledger, run_cli, tmp_path):
    assert KEY not in apply("a: {key_variable: K}", K=KEY + "\n").output
    business = ledger(businesses.holder, KEY)
    ledger(businesses.expire_key, business, ledger(businesses.keys_of, business)[0].id, 0)
    assert apply("a: {key_variable: K}", K=KEY).exit_code == 0
    assert ledger(businesses.holder, KEY) is None
    assert ledger(businesses.holder, run_cli("business", "key", "a", "--data", tmp_path).stdout.strip()).name == "a"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\nb: {key_variable: SHORT}", "b: SHORT must hold its first key"),
        ("a: {key_variable: K}\nb: {key_variable: K}", "already another business's"),
        ("a:\nb: {terms: {lanes: 9, ceiling: 2}}", "b: the ceiling"),
        ("a: {terms: {lane: 9}}", "a.terms.lane: Extra inputs"),
        ("- a", "the top level"),
        ("a: {", "is not YAML"),
    ],
)
def test_a_faulty_file_is_named_and_changes_nothing(apply, ledger, text, message):
    result = apply(text, K=KEY, SHORT="password")
    assert (result.exit_code, message in result.stderr, ledger(businesses.every)) == (1, True, []), result.stderr
