"""The short version of the chaos run."""

import pytest
from chaos import runner


@pytest.mark.timeout(400)
def test_every_app_matches_a_fault_free_run():
    results = [result for _, result in runner.run_plans(range(18), seed=1, job_count=3)]
    assert len(results) == 18
    assert not (errors := [f"{r.plan}\n{r.error}" for r in results if r.error]), "\n".join(errors)
