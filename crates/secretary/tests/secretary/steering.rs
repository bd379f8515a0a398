use amr_secretary::{Actor, Command, Steer, rules::Collect};

use crate::table::{Table, seat};

const THREE: [&str; 3] = ["codex", "claude", "gemini"];

fn recast(roles: &[(&str, &str)], drop: &[&str]) -> Steer {
    let roles = roles.iter().map(|(seat, role)| ((*seat).into(), (*role).into())).collect();
    Steer::Recast { roles, drop: drop.iter().map(|seat| (*seat).into()).collect() }
}

fn at_the_final() -> Table {
    let mut table = Table::meeting("standard", &THREE);
    table.hand_in();
    table.hand_in();
    table.votes("A A B");
    table
}

#[test]
fn every_step_of_the_directors_is_on_the_record_and_theirs_alone() {
    let mut table = Table::meeting("quick", &THREE);
    table.submit("codex", Collect::Draft, "one").unwrap();
    for steer in [
        Steer::Extend { by: None },
        Steer::Pause,
        Steer::Resume,
        recast(&[("gemini", "observer")], &[]),
        Steer::Advance,
        Steer::Decide { choice: "reject".into() },
        Steer::Cancel,
    ] {
        let command = Command::Steer {
            meeting: "m1".into(),
            run: None,
            steer: steer.clone(),
            note: String::new(),
        };
        table.refuses("Only the Director", |table| table.run(&seat("codex"), command));
        table.steer(steer).unwrap();
    }
    let events: Vec<_> = table.directors_events()[1..]
        .iter()
        .map(|event| serde_json::to_value(event).unwrap())
        .collect();
    let types: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(types, ["extended", "paused", "resumed", "recast", "advanced", "decided", "closed"]);
    assert!(events.iter().all(|event| event["note"] == "because"));
    table.refuses("has ended", |table| table.steer(Steer::Advance));
}

#[test]
fn advancing_needs_something_to_go_on_and_never_passes_a_gate() {
    Table::meeting("standard", &THREE)
        .refuses("no draft has been handed in", |table| table.steer(Steer::Advance));
    let mut table = at_the_final();
    table.steer(Steer::Advance).unwrap();
    table.refuses("approval gate", |table| table.steer(Steer::Advance));
    table.judge(&Actor::Director, true).unwrap();
    assert_eq!(table.m1().adopted_items()[0].run, 0);
}

#[test]
fn dropping_the_last_seat_that_owes_finishes_the_phase() {
    let mut table = Table::meeting("standard", &THREE);
    table.submit("codex", Collect::Draft, "one").unwrap();
    table.submit("claude", Collect::Draft, "two").unwrap();
    table.refuses("Nobody in this cast", |table| table.steer(recast(&[], &THREE)));
    table.steer(recast(&[], &["gemini"])).unwrap();
    assert_eq!(table.phase(), "review");
}

#[test]
fn the_winners_duty_passes_to_a_stand_in() {
    let mut table = at_the_final();
    let winner = table.m1().waiting_for().remove(0);
    let others: Vec<&str> = THREE.into_iter().filter(|name| winner != *name).collect();
    table.steer(recast(&[], &[&winner])).unwrap();
    assert_eq!(table.m1().waiting_for(), [others[0]]);
    table.steer(recast(&[(others[1], "winner")], &[])).unwrap();
    assert_eq!(table.m1().waiting_for(), [others[1]]);
    assert!(table.last_notice(others[1]).contains("Your final is due."));
}

#[test]
fn the_directors_rejection_goes_back_with_its_note_any_number_of_times() {
    let mut table = at_the_final();
    let writer = table.m1().waiting_for().remove(0);
    for round in 1..=5 {
        table.hand_in();
        assert_eq!(table.m1().gate().unwrap().id.as_str(), format!("a{round}"));
        table.judge(&Actor::Director, false).unwrap();
        assert!(table.last_notice(&writer).contains("Name the risks."));
    }
    assert_eq!(table.m1().ending, None);
}

#[test]
fn cancelling_unseals_nothing() {
    let mut table = Table::meeting("standard", &THREE);
    table.submit("codex", Collect::Draft, "one").unwrap();
    table.steer(Steer::Cancel).unwrap();
    let meeting = table.m1();
    assert!(!meeting.may_see(&seat("claude"), &meeting.run().items[0]));
}
