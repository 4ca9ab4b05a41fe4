"""200 real conversations, replayed through the whole of local mode.

They are from sierra-research/tau-bench (MIT): Yao, Shinn, Razavi and Narasimhan, "τ-bench", 2024.
"""

import pytest

from benchmarks import taubench


@pytest.mark.skipif(not taubench.DATA.is_file(), reason="The conversations are not in ../shared/data/taubench.")
async def test_replayed_conversations_give_the_recorded_transcripts_rewards_and_published_figures(tmp_path):
    run, replayed = await taubench.replay(taubench.DATA, tmp_path)
    assert len(replayed) == run.status["spend"]["executions"] == 200
    assert [each.name for each in replayed if not each.faithful] == []
    assert [round(each, 3) for each in run.status["evaluation"]["passK"]] == taubench.PUBLISHED
    assert run.verified
    # tau-bench gives no reward at its limit of steps, whatever was done by then.
    (differing,) = (each for each in replayed if each.by_the_rule != each.recording["reward"])
    assert (differing.by_the_rule, differing.recording["info"]["reward_info"]) == (1, None)
