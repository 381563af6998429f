from tests.engine.workloads.driver import Run, pod, seconds, workload

INDEX = "batch.kubernetes.io/job-completion-index"


def lose_pods(at):
    return {"at": at, "delete": {"kind": "Pod", "selector": {}}}


def ending(run):
    (condition,) = run.store.find("Job", "default/web").status.conditions
    return condition.type, condition.reason


def test_a_job_runs_in_waves_of_its_parallelism():
    run = Run(workload("Job", completions=5, parallelism=2), jobRunTime="1m")
    assert seconds(run.finished()) == [60, 60, 120, 120, 180]
    assert ending(run) == ("Complete", "CompletionsReached")


def test_an_annotation_overrides_the_run_time_which_follows_start_up():
    job = workload("Job", annotations={"schedviz/run-time": "5s"})
    assert seconds(Run(job, jobRunTime="1m", latency={"startUp": "2s"}).finished()) == [7]


def test_without_a_run_time_pods_stay_and_the_run_says_so():
    run = Run(workload("Job", completions=5, parallelism=2))
    assert (len(run.pods), run.finished()) == (2, [])
    assert any("jobRunTime" in message for message in run.notices(level="info"))


def test_lost_pods_are_replaced_ever_later_until_the_backoff_limit():
    run = Run(workload("Job", backoffLimit=2), steps=[lose_pods(f"{n}00s") for n in (1, 2, 3)])
    assert seconds(run.created()) == [0, 110, 220]
    assert ending(run) == ("Failed", "BackoffLimitExceeded")


def test_a_failure_policy_can_ignore_disruptions():
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    job = workload("Job", backoffLimit=0, podFailurePolicy={"rules": [rule]})
    steps = [{"at": "10s", "drain": {"name": "n-0"}}, {"at": "20s", "uncordon": {"name": "n-0"}}]
    run = Run(job, nodes=1, jobRunTime="1m", steps=steps)
    assert seconds(run.created()) == [0, 50]
    assert ending(run) == ("Complete", "CompletionsReached")


def test_each_index_succeeds_once_although_pods_are_lost():
    job = workload("Job", completions=5, parallelism=2, completionMode="Indexed")
    second = {"kind": "Pod", "selector": {"matchLabels": {INDEX: "2"}}}
    run = Run(job, jobRunTime="1m", steps=[{"at": "70s", "delete": second}])
    assert sorted(each.metadata.labels[INDEX] for each in run.pods) == list("01234")
    assert len(run.created()) == 6


def test_a_deadline_ends_a_job_and_its_time_to_live_removes_it():
    run = Run(workload("Job", activeDeadlineSeconds=40, ttlSecondsAfterFinished=100))
    assert seconds(run.terminated()) == [40]
    assert run.versions("Job")[-1].at_ms == 140_000
    assert run.store.count("Job") == 0


def test_a_run_time_ends_a_bare_pod_but_not_a_deployments():
    timed = {"schedviz/run-time": "5s"}
    run = Run(pod("once", annotations=timed), workload("Deployment", annotations=timed))
    assert run.finished() == [(5, "once")]
    assert any("is ignored" in message for message in run.notices())
