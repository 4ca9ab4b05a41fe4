def test_a_deleted_run_takes_its_undecided_proposal(hone, proposals):
    assert hone("delete", "run/first").out == "improvementrun/first deleted\n"
    assert set(proposals.values()) - set(hone.names("proposals")) == {proposals["first"]}
