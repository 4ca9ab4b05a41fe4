"""What a run's and a Candidate's status say of criteria, since kubectl shows nothing else."""

from hone.api import names
from hone.library import Hone
from tests import criteria_runs


def test_a_status_gives_a_criterions_bad_news_before_the_gain(tmp_path, tmp_path_factory):
    runs = criteria_runs.copy(tmp_path_factory, tmp_path / "state")
    said = {name: status["conditions"][0]["message"] for name, status in runs.items()}
    assert said["fell"].startswith('-3.3 points on the criterion "zebra-cites", and +66.7 points')
    assert said["mixed"].startswith('-3.3 points on the criterion "zebra-cites". By the scorer: Better')
    assert "Mend those first. By the scorer: Better" in said["blocked"]
    assert said["blocked"].endswith("Any drop in that score is ruled out.")
    (leaky,) = [each for each in Hone(tmp_path / "state").find(names.CANDIDATE) if each["spec"]["generator"] == "leaky"]
    assert leaky["status"]["reason"].startswith('Criterion "zebra-email" goes from 100% to 89%')
