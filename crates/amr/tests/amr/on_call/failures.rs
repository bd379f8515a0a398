//! Each way in which an agent on call fails has a name, and none leaves a process behind.

use amr_testkit::{Dashboard, assert_has};

use super::Project;
use crate::alerts;

#[test]
fn each_failure_ends_the_wait_with_its_cause() {
    for (manner, cause) in [
        ("signed out", "ann is not signed in"),
        ("mute", "ann did not start within 3s"),
        ("no tools", "ann has no AMR tools"),
        ("crash", "3: out of memory"),
        ("hang", "no sign of life for 3s"),
        ("idle", "ann keeps ending its turn without its review in m1"),
    ] {
        let project = Project::on_call(&["ann"], "  silent_for: 3s\n");
        project.set_manner("ann", manner);
        assert_has(&project.not_ready(&["review", "--wait"]), cause);
        project.until_no_agent_runs();
        assert_eq!(alerts(&project), "on_call ann");
    }
}

#[test]
fn a_failed_agent_is_started_again_only_by_a_wake() {
    let project = Project::on_call(&["ann", "bob"], "");
    project.set_manner("ann", "signed out");
    project.not_ready(&["review", "--wait"]);
    project.set_manner("ann", "");
    project.not_ready(&["meeting", "wait", "m1"]);
    assert_eq!(project.wakes("ann"), ["call sent", "call failed"]);
    assert_has(&Dashboard::start(&project).get("/").body, "Its last wake failed: ");
    project.ok(&["wake", "ann"]);
    assert_has(&project.ok(&["meeting", "wait", "m1"]), "ann ✓");
    assert_eq!(alerts(&project), "");
}

#[test]
fn a_turn_that_never_ends_is_cut_short_and_its_tokens_count() {
    let project = Project::on_call(&["ann"], "  longest_turn: 5s\n");
    project.set_manner("ann", "endless");
    let shown = project.not_ready(&["review", "--wait"]);
    assert_has(&shown, "ann worked for 5s without ending its turn");
    assert_has(&shown, "cost      ann 1.1k tokens");
    project.until_no_agent_runs();
}

#[test]
fn a_question_does_not_restart_work_that_the_director_stopped() {
    let project = Project::on_call(&["ann"], "");
    project.set_manner("ann", "endless");
    project.ok(&["review"]);
    project.until_doing("ann", "one more thing");
    project.ok(&["on-call", "stop", "ann"]);
    project.set_manner("ann", "");
    project.ok(&["ask", "ann", "Where are you?"]);
    project.until_no_agent_runs();
    let shown = project.not_ready(&["meeting", "wait", "m1"]);
    assert_has(&shown, "The Director stopped ann.");
    assert_has(&shown, "cost      ann 1.1k tokens");
}

#[test]
fn a_wake_lets_an_agent_past_its_hourly_cap() {
    let project = Project::on_call(&["ann"], "courier: { wakes_per_hour: 1 }\n");
    project.ok(&["ask", "ann", "Where are you?"]);
    project.until_no_agent_runs();
    assert_has(&project.not_ready(&["review", "--wait"]), "turns for this hour");
    project.ok(&["wake", "ann"]);
    assert_has(&project.ok(&["meeting", "wait", "m1"]), "ann ✓");
}

#[test]
fn whoever_asks_is_told_why_there_is_no_answer() {
    let project = Project::on_call(&["ann"], "");
    for (manner, cause) in [("signed out", "not signed in"), ("limited", "at its usage limit")] {
        project.set_manner("ann", manner);
        assert_has(&project.not_ready(&["ask", "ann", "Well?"]), cause);
        project.until_no_agent_runs();
    }
}

#[test]
fn stopping_an_agent_or_cancelling_its_meeting_ends_all_of_its_processes() {
    let project = Project::on_call(&["ann"], "");
    project.set_manner("ann", "hang");
    project.ok(&["review"]);
    project.until_hanging("ann");
    project.ok(&["on-call", "stop", "ann"]);
    assert!(project.processes("acp_agent", "").is_empty());
    assert_has(&project.ok(&["status"]), "The Director stopped ann.");

    project.ok(&["wake", "ann"]);
    project.until_hanging("ann");
    project.ok(&["meeting", "cancel", "m1"]);
    project.until_no_agent_runs();
    assert_eq!(alerts(&project), "");
}

#[cfg(unix)]
#[test]
fn no_process_of_an_agent_outlives_a_killed_amr() {
    let project = Project::on_call(&["ann"], "");
    project.set_manner("ann", "hang");
    project.ok(&["review"]);
    project.until_hanging("ann");
    let agents = project.processes("acp_agent", "");
    let pids = project.processes("amr", "").into_iter().map(|pid| pid.to_string());
    let kill = format!("kill -KILL {}", pids.collect::<Vec<_>>().join(" "));
    amr_testkit::Outcome::of(project.command("/bin/sh").args(["-c", &kill]));
    amr_testkit::eventually("they have ended", || {
        project.processes("acp_agent", "").iter().all(|pid| !agents.contains(pid)).then_some(())
    });
    project.ok(&["meeting", "cancel", "m1"]);
    project.until_no_agent_runs();
}
